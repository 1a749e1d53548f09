/** How a function's own CPU time is spread over the ranks. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { addUp, keptSamples } from "../analysis/samples";
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { indexRows, rowsOfThread, samplesOf } from "../data/events";
import { type Rank, ranksOf, stackOwnersOf } from "../data/mpi";
import type { Profile } from "../data/profile";
import { useViewer } from "../ui/viewer";
import { RankChart } from "./parts";
import { keptRanks } from "./rank-time";

export interface Spread {
  fn: number;
  totalNs: number;
  leastNs: number;
  mostNs: number;
  mostOn: Rank;
  /** On which it ran at all. */
  ranks: number;
}

/** As `ids.map` would, several times as fast. */
function lookUp(table: Uint32Array, ids: Uint32Array): Uint32Array {
  const found = new Uint32Array(ids.length);
  for (let i = 0; i < ids.length; i++) found[i] = table[ids[i]];
  return found;
}

/** By sample. */
const ownersOf = cached((profile: Profile) => {
  const { thread, stack } = samplesOf(profile);
  const rankOf = Uint32Array.from(profile.threads, ({ rank = 0 }) => rank);
  return { rank: lookUp(rankOf, thread), fn: lookUp(stackOwnersOf(profile).fn, stack) };
});

/** Those by which MPI was entered. */
export const mpiFunctions = cached((profile: Profile): Set<number> => {
  const { fn, isMpi } = stackOwnersOf(profile);
  return new Set(fn.filter((_, stack) => isMpi[stack]));
});

/** The kept ranks by number. Those of several jobs count as one. */
export const namesakesOf = cached((scope: Scope): Rank[][] => {
  const byNumber = new Map<number, Rank[]>();
  for (const rank of keptRanks(scope))
    if (!byNumber.get(rank.number)?.push(rank)) byNumber.set(rank.number, [rank]);
  return [...byNumber.values()];
});

export const spreadsOf = cached((scope: Scope): Spread[] => {
  const { profile } = scope;
  const [kept, owners, { ns }] = [keptSamples(scope), ownersOf(profile), samplesOf(profile)];
  const byRank = indexRows(ranksOf(profile).length, lookUp(owners.rank, kept));
  const spreads = new Map<number, Spread>();
  const sums = new Float64Array(profile.functions.rows);
  for (const ranks of namesakesOf(scope)) {
    const [rank] = ranks;
    const parts = ranks.map(({ id }) => lookUp(kept, rowsOfThread(byRank, id)));
    for (const rows of parts) addUp(sums, rows, owners.fn, ns);
    for (const row of parts.length > 1 ? parts.flatMap((rows) => [...rows]) : parts[0]) {
      const fn = owners.fn[row];
      const own = sums[fn];
      if (!own) continue;
      sums[fn] = 0;
      if (!spreads.has(fn))
        spreads.set(fn, { fn, totalNs: 0, leastNs: own, mostNs: 0, mostOn: rank, ranks: 0 });
      const spread = spreads.get(fn) as Spread;
      spread.totalNs += own;
      spread.ranks++;
      spread.leastNs = Math.min(spread.leastNs, own);
      if (own > spread.mostNs) [spread.mostNs, spread.mostOn] = [own, rank];
    }
  }
  for (const spread of spreads.values())
    if (spread.ranks < namesakesOf(scope).length) spread.leastNs = 0;
  return [...spreads.values()];
});

function timeByRank(scope: Scope, fn: number): Float64Array {
  const [kept, owners, { ns }] = [
    keptSamples(scope),
    ownersOf(scope.profile),
    samplesOf(scope.profile),
  ];
  const sums = new Float64Array(ranksOf(scope.profile).length);
  for (let i = 0; i < kept.length; i++)
    if (owners.fn[kept[i]] === fn) sums[owners.rank[kept[i]]] += ns[kept[i]];
  return sums;
}

export function SpreadChart({ fn }: { fn: number }): ComponentChildren {
  const { profile, scope } = useViewer();
  const byRank = useMemo(() => timeByRank(scope, fn), [scope, fn]);
  return (
    byRank.some((ns, id) => id > 0 && ns > 0) && (
      <RankChart
        title={`${mpiFunctions(profile).has(fn) ? "Total" : "Own"} CPU time by rank`}
        colour="running"
        nsOf={({ id }) => byRank[id]}
      />
    )
  );
}
