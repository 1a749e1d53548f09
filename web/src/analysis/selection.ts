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
  /** The amount in it and in all that it calls. */
  underStack: Float64Array;
  amount: number;
}

/** Each node's own amount with its descendants'. Parents come before their children. */
export function rollUp(own: Float64Array, parent: Uint32Array): Float64Array {
  const total = own.slice();
  for (let id = total.length - 1; id > 0; id--) total[parent[id]] += total[id];
  return total;
}

const selectionsOf = cached((scope: Scope) =>
  cached((measure: Measure): Selection => {
    const { profile } = scope;
    const byStack = measure.weigh(scope);
    const underStack = rollUp(byStack, profile.stacks.parent);
    return { profile, scope, measure, byStack, underStack, amount: underStack[0] };
  }),
);

export function select(scope: Scope, measure: Measure): Selection {
  return selectionsOf(scope)(measure);
}
