/** What -a hardware and -e add. */
import { cached } from "./cached";
import type { Profile } from "./profile";

/** The events that ratios are made of. */
export type Role = "cycles" | "instructions" | "cache_misses" | "branch_misses";

/** One that has samples, and so can weigh stacks. */
export interface SampledEvent {
  name: string;
  role: Role | null;
  /** False if it occurred but has no sample, so that a zero would be untrue. */
  isKnown: boolean;
  /** False if some kind of core did not count it. */
  isWhole: boolean;
  /** It is there for a formula, and says little alone. */
  isOfPipeline: boolean;
  /** Its samples land after their cause. */
  skids: boolean;
  /** It took turns with others, and was scaled up. */
  isEstimate: boolean;
  seesKernel: boolean;
  warnings: string[];
}

export const eventsOf = ({ archive }: Profile): SampledEvent[] =>
  archive.value("events") as SampledEvent[];

/** Whether it can be shown unasked: it has samples, and means something by itself. */
export const isTelling = ({ isKnown, isOfPipeline }: SampledEvent): boolean =>
  isKnown && !isOfPipeline;

/** Their names, whether they were sampled or not. */
export const pipelineEventsOf = ({ archive }: Profile): string[] =>
  archive.value("pipelineEvents") as string[];

/** What a ratio needs of both its events. */
export const enoughSamples = ({ archive }: Profile): number =>
  archive.value("enoughSamples") as number;

/** `event` is an index among the events. */
export const eventSamplesOf = cached(({ archive }: Profile) =>
  archive.table("eventSamples", ["event", "thread", "stack"], ["time", "count"]),
);
