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

/** By sample. */
const ownersOf = cached((profile: Profile) => {
  const { thread, stack } = samplesOf(profile);
  const rankIds = profile.threads.map(({ rank = 0 }) => rank);
  return {
    rank: thread.map((id) => rankIds[id]),
    fn: stack.map((id) => stackOwnersOf(profile).fn[id]),
  };
});

export const spreadsOf = cached((scope: Scope): Spread[] => {
  const { profile } = scope;
  const [kept, owners, { ns }] = [keptSamples(scope), ownersOf(profile), samplesOf(profile)];
  const byRank = indexRows(
    ranksOf(profile).length,
    kept.map((i) => owners.rank[i]),
  );
  const spreads = new Map<number, Spread>();
  const sums = new Float64Array(profile.functions.rows);
  for (const rank of keptRanks(scope)) {
    const rows = rowsOfThread(byRank, rank.id).map((at) => kept[at]);
    addUp(sums, rows, owners.fn, ns);
    for (const row of rows) {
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
    if (spread.ranks < keptRanks(scope).length) spread.leastNs = 0;
  return [...spreads.values()];
});

export function SpreadChart({ fn }: { fn: number }): ComponentChildren {
  const { profile, scope } = useViewer();
  const byRank = useMemo(() => {
    const owners = ownersOf(profile);
    const rows = keptSamples(scope).filter((i) => owners.fn[i] === fn);
    const sums = new Float64Array(ranksOf(profile).length);
    return addUp(sums, rows, owners.rank, samplesOf(profile).ns);
  }, [scope, fn]);
  return (
    byRank.some((ns, id) => id > 0 && ns > 0) && (
      <RankChart title="Own CPU time by rank" colour="running" nsOf={({ id }) => byRank[id]} />
    )
  );
}
