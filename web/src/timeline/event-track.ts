/** How often an event happened: the one that is the measure, or else the first with samples. */
import { eventSamplesOf, eventsOf, isTelling } from "../data/counters";
import * as format from "../ui/format";
import type { Track } from "./tracks";

// A sample stands for many events, so a finer graph would be a comb of single samples.
const PIXELS_PER_VALUE = 8;

export const EVENT_TRACK: Track = {
  title: "Events",
  colour: "event",
  describe: (rate) => `${format.briefCount(Math.round(rate))}/s`,
  isOffered: (profile) => eventsOf(profile).some(isTelling),
  trace(scope, axis, measure) {
    const events = eventsOf(scope.profile);
    const asked = events.findIndex(({ name, isKnown }) => name === measure.id && isKnown);
    const shown = asked < 0 ? events.findIndex(isTelling) : asked;
    const { rows, time, event, thread, count } = eventSamplesOf(scope.profile);
    const values = new Float32Array(Math.max(Math.round(axis.width / PIXELS_PER_VALUE), 1));
    const nsPerValue = (axis.to - axis.from) / values.length;
    for (let i = 0; i < rows; i++)
      if (
        event[i] === shown &&
        scope.threads[thread[i]] &&
        time[i] >= axis.from &&
        time[i] < axis.to
      )
        values[Math.floor((time[i] - axis.from) / nsPerValue)] += (count[i] * 1e9) / nsPerValue;
    return { values, most: Math.max(...values, 1), title: events[shown].name };
  },
};
