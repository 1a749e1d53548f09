/** Sampled events side by side, for each function or line. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { eventSums } from "../analysis/events";
import { CPU } from "../analysis/measures";
import { cpuByStack } from "../analysis/samples";
import type { Scope } from "../analysis/scope";
import { select } from "../analysis/selection";
import { enoughSamples, eventsOf, isTelling, type Role, type SampledEvent } from "../data/counters";
import { hasCode } from "../data/machine-code";
import type { Place, Profile } from "../data/profile";
import { textSetting } from "../ui/address";
import { Bar, type Column, column, functionColumn, placeColumn } from "../ui/columns";
import { Switch } from "../ui/controls";
import * as format from "../ui/format";
import { functionKeys } from "../ui/FunctionDetail";
import { Warnings } from "../ui/messages";
import { Table } from "../ui/Table";
import { settings, toAssembly, toSource, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const grain = textSetting("by");

interface Spot extends Place {
  key: string;
  cpuNs: number;
  /** By event. */
  counts: number[];
  samples: number[];
}

/** Each follows the column of its event, and is for so many instructions. */
const RATIOS: Partial<Record<Role, { name: string; heading: string; hint: string; per: number }>> =
  {
    cycles: { name: "cpi", heading: "CPI", hint: "Cycles per instruction", per: 1 },
    cache_misses: {
      name: "cache_mpki",
      heading: "MPKI",
      hint: "Cache misses per 1,000 instructions",
      per: 1000,
    },
    branch_misses: {
      name: "branch_mpki",
      heading: "MPKI",
      hint: "Branch misses per 1,000 instructions",
      per: 1000,
    },
  };

const isListed = (event: SampledEvent): boolean => !event.isOfPipeline;

/** In the order of cycles, or else of the first event with samples. */
function spotsOf(scope: Scope, isByLine: boolean): Spot[] {
  const { profile } = scope;
  const [sums, cpu, events] = [eventSums(scope), cpuByStack(scope), eventsOf(profile)];
  const spots = new Map<string, Spot>();
  for (let stack = 1; stack < cpu.length; stack++) {
    if (!cpu[stack] && !sums.some(({ samples }) => samples[stack])) continue;
    const leaf = profile.placeOf(profile.leafFrame(stack));
    if (isByLine && !(leaf.file && leaf.line)) continue;
    const place = isByLine ? leaf : { fn: leaf.fn, file: 0, line: 0 };
    const key = Object.values(place).join("-");
    const spot = spots.get(key) ?? {
      ...place,
      key,
      cpuNs: 0,
      counts: sums.map(() => 0),
      samples: sums.map(() => 0),
    };
    spots.set(key, spot);
    spot.cpuNs += cpu[stack];
    sums.forEach(({ counts, samples }, event) => {
      spot.counts[event] += counts[stack];
      spot.samples[event] += samples[stack];
    });
  }
  const cycles = events.findIndex(({ role, isKnown }) => role === "cycles" && isKnown);
  const leader = cycles < 0 ? Math.max(events.findIndex(isTelling), 0) : cycles;
  return [...spots.values()]
    .filter(({ samples }) => samples.some(Boolean))
    .sort((a, b) => b.counts[leader] - a.counts[leader] || b.cpuNs - a.cpuNs);
}

function countColumn(event: SampledEvent, index: number, spots: Spot[]): Column<Spot> {
  const whole = spots.reduce((sum, { counts }) => sum + counts[index], 0);
  const show = ({ counts }: Spot): ComponentChildren => (
    <span class="with-bar-only">
      <span>{format.briefCount(counts[index])}</span>
      <Bar part={format.shareOf(counts[index], whole)} colour="event" />
    </span>
  );
  return column(
    event.role ?? `event ${event.name}`,
    (event.isEstimate ? "≈ " : "") + event.name,
    "count",
    (row) => (event.isKnown ? row.counts[index] : null),
    {
      show: event.isKnown ? show : undefined,
      hint: `${event.name}, in its own code`,
      width: "124px",
    },
  );
}

function ratioColumns(profile: Profile, index: number): Column<Spot>[] {
  const events = eventsOf(profile);
  const { role, isWhole } = events[index];
  const ratio = role && RATIOS[role];
  const divisor = events.findIndex((event) => event.role === "instructions");
  if (!ratio || divisor < 0) return [];
  const value = ({ counts, samples }: Spot): number | null =>
    isWhole &&
    events[divisor].isWhole &&
    Math.min(samples[index], samples[divisor]) >= enoughSamples(profile)
      ? ratio.per * format.shareOf(counts[index], counts[divisor])
      : null;
  return [column(ratio.name, ratio.heading, "ratio", value, { hint: ratio.hint, width: "60px" })];
}

function Body(): ComponentChildren {
  const viewer = useViewer();
  const { profile, scope, read, go } = viewer;
  const isByLine = read(grain) === "line";
  const spots = useMemo(() => spotsOf(scope, isByLine), [scope, isByLine]);
  const events = eventsOf(profile);
  const keys = (row: Spot): Record<"s" | "a", () => void> => ({
    ...functionKeys(viewer, select(scope, CPU), row.fn),
    ...(isByLine && {
      s: () => go(...toSource(row)),
      a: () =>
        hasCode(profile) &&
        go(...toAssembly(row.fn), settings.place.to([row.fn, row.file, row.line])),
    }),
  });
  return (
    <>
      <Warnings texts={profile.warningsOf("hardware")} />
      <Table<Spot>
        key={isByLine}
        label="Events"
        rows={spots}
        columns={[
          ...(isByLine ? [placeColumn(profile, (row: Spot) => row)] : []),
          { ...functionColumn(profile, (row: Spot) => row.fn), width: "minmax(130px, 2fr)" },
          column("self_ns", "CPU time", "time", (row) => row.cpuNs),
          ...events.flatMap((event, index) =>
            isListed(event)
              ? [countColumn(event, index, spots), ...ratioColumns(profile, index)]
              : [],
          ),
        ]}
        keyOf={(row) => row.key}
        keys={keys}
        onOpen={(row) => keys(row)[hasCode(profile) ? "a" : "s"]()}
        nothing={isByLine ? "No event on any line" : "No sample of any event"}
      />
      <footer class="status">
        <Switch label="Rows" setting={grain} choices={{ "": "Functions", line: "Lines" }} />
        <span class="faint aside">
          Rows count only their own code.
          {events.some(({ role }) => role === "instructions") &&
            ` A ratio needs ${enoughSamples(profile)} samples of both its events.`}
          {events.some(({ skids }) => skids) &&
            " A sample may land some instructions after its cause."}
        </span>
      </footer>
    </>
  );
}

export const eventsPanel: Panel = {
  id: "hardware",
  title: "Events",
  group: "Hardware",
  icon: "table",
  views: ["hardware", "hardware-lines"],
  searches: "functions",
  isOffered: (profile) => eventsOf(profile).some(isListed),
  Body,
};
