/** Each sampled event is a measure. */
import { cached } from "../data/cached";
import { eventSamplesOf, eventsOf, isTelling, type SampledEvent } from "../data/counters";
import type { Profile } from "../data/profile";
import type { Measure } from "./measures";
import type { Scope } from "./scope";
import { select, type Selection } from "./selection";

/** More would leave no room for the code. Any of the others can be chosen as the measure. */
const MOST_BESIDE = 4;

interface EventSums {
  counts: Float64Array;
  samples: Float64Array;
}

/** By event, and in each by stack. */
export const eventSums = cached((scope: Scope): EventSums[] => {
  const { rows, time, event, thread, stack, count } = eventSamplesOf(scope.profile);
  const none = (): Float64Array => new Float64Array(scope.stacks.length);
  const sums = eventsOf(scope.profile).map(() => ({ counts: none(), samples: none() }));
  for (let i = 0; i < rows; i++) {
    if (!scope.holds(time[i]) || !scope.admits(thread[i], stack[i])) continue;
    if (!scope.isInRegion(thread[i], time[i])) continue;
    sums[event[i]].counts[stack[i]] += count[i];
    sums[event[i]].samples[stack[i]]++;
  }
  return sums;
});

function measureOf(event: SampledEvent, index: number): Measure {
  const { name, skids, seesKernel, isEstimate } = event;
  return {
    id: name,
    title: name,
    noun: name,
    meaning: `${isEstimate ? "An estimate of its" : "Its"} count${seesKernel ? "" : " in user code"}`,
    unit: "count",
    family: "Events",
    skids,
    isOffered: () => !event.isOfPipeline,
    warnings: () => event.warnings,
    lack: () => null,
    weigh: (scope) => eventSums(scope)[index].counts,
  };
}

export const eventMeasures = cached((profile: Profile) => eventsOf(profile).map(measureOf));

/** The same scope, weighed by each of the events that show beside its own measure. */
export function eventsBeside({ scope, measure }: Selection): Selection[] {
  const events = eventsOf(scope.profile);
  return eventMeasures(scope.profile)
    .filter((each, i) => each !== measure && isTelling(events[i]))
    .slice(0, MOST_BESIDE)
    .map((each) => select(scope, each));
}
