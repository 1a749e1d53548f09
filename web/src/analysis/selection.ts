/** A scope weighed by a measure: what every view of stacks starts from. */
import { cached } from "../data/cached";
import type { Profile } from "../data/profile";
import type { Measure } from "./measures";
import type { Scope } from "./scope";

export interface Selection {
  profile: Profile;
  scope: Scope;
  measure: Measure;
  /** The amount in that very stack. */
  byStack: Float64Array;
  /** The amount in it and in all that it calls. Worked out when first read. */
  readonly underStack: Float64Array;
  amount: number;
}

/** For sums. A fresh page of memory that is read before it is written faults twice. */
export const zeros = (count: number): Float64Array => new Float64Array(count).fill(0);

/** Adds to each node's amount its descendants'. Parents come before their children. */
export function rollUp(amounts: Float64Array, parent: Uint32Array): Float64Array {
  for (let id = amounts.length - 1; id > 0; id--) amounts[parent[id]] += amounts[id];
  return amounts;
}

export function sumOf(amounts: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < amounts.length; i++) sum += amounts[i];
  return sum;
}

const selectionsOf = cached((scope: Scope) =>
  cached((measure: Measure): Selection => {
    const { profile } = scope;
    const byStack = measure.weigh(scope);
    let underStack: Float64Array | undefined;
    return {
      profile,
      scope,
      measure,
      byStack,
      amount: sumOf(byStack),
      get underStack() {
        return (underStack ??= rollUp(byStack.slice(), profile.stacks.parent));
      },
    };
  }),
);

export function select(scope: Scope, measure: Measure): Selection {
  return selectionsOf(scope)(measure);
}
