/** What -a calls adds. Counts and timings are the whole run's; only the spans have times. */
import { cached } from "./cached";
import { indexByThread } from "./events";
import type { Profile } from "./profile";

export const hasCounts = (profile: Profile): boolean => profile.hasAnalysis("calls");

export interface CallCount {
  calls: number;
  /** Of CPU time; null where it is not known. */
  selfPerCallNs: number | null;
  totalPerCallNs: number | null;
}

/** By function, for those whose count is known. */
export const countsOf = cached(({ archive }: Profile) => {
  const { fn, calls, selfPerCall, totalPerCall } = archive.table(
    "callCounts",
    ["fn"],
    ["calls", "selfPerCall", "totalPerCall"],
  );
  const known = (ns: number): number | null => (ns < 0 ? null : ns);
  return new Map(
    Array.from(fn, (id, i): [number, CallCount] => [
      id,
      {
        calls: calls[i],
        selfPerCallNs: known(selfPerCall[i]),
        totalPerCallNs: known(totalPerCall[i]),
      },
    ]),
  );
});

/** Why a function's count is missing or partial. */
export function countRemark(profile: Profile, fn: number): string | undefined {
  return (profile.archive.value("callRemarks") as Record<number, string | undefined>)[fn];
}

export const arcsOf = cached(({ archive }: Profile) =>
  archive.table("callArcs", ["caller", "callee"], ["calls"]),
);

/** By the function at the other end, the calls that `fn` got or made. */
export function countsAround(
  profile: Profile,
  fn: number,
  side: "callers" | "callees",
): Map<number, number> {
  const { caller, callee, calls } = arcsOf(profile);
  const [near, far] = side === "callers" ? [callee, caller] : [caller, callee];
  const counts = new Map<number, number>();
  for (let i = 0; i < near.length; i++) if (near[i] === fn && far[i]) counts.set(far[i], calls[i]);
  return counts;
}

/** The lengths are null if no call returned. */
export interface Timing {
  fn: number;
  calls: number;
  abandoned: number;
  totalNs: number;
  leastNs: number | null;
  medianNs: number | null;
  p99Ns: number | null;
  mostNs: number | null;
  probeNs: number | null;
  /** The least length in each, and its calls. */
  buckets: number[][];
}

export const timingsOf = (profile: Profile): Timing[] =>
  profile.archive.value("timings") as Timing[];

export const callSpansOf = cached(({ archive }: Profile) =>
  archive.table("callSpans", ["thread", "fn"], ["end", "length"]),
);

export const callSpansByThread = cached((profile: Profile) =>
  indexByThread(profile, callSpansOf(profile).thread),
);
