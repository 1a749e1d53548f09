/** The whole run's counts of events, with their ratios. */
import type { ComponentChildren } from "preact";
import { eventMeasures } from "../analysis/events";
import { select } from "../analysis/selection";
import { hotFunctions } from "../analysis/tally";
import { eventsOf, pipelineEventsOf } from "../data/counters";
import type { Profile } from "../data/profile";
import { column } from "../ui/columns";
import * as format from "../ui/format";
import { Footnote, Prose, Warnings, WHOLE_RUN } from "../ui/messages";
import { FunctionName, Link } from "../ui/names";
import { Table } from "../ui/Table";
import { settings, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MOST_EVENTS = 8;
const MOST_CULPRITS = 2;
const LEAST_SHARE = 0.02;

interface Row {
  event: string;
  pmu: string | null;
  /** Null if it was not counted. */
  count: number | null;
  counted_share: number | null;
  sampled_share: number | null;
  is_estimate: boolean;
  problem: string | null;
  derived: string | null;
}

/** The pipeline's shares have a panel of their own. */
const rowsOf = ({ reports }: Profile): Row[] =>
  (reports.counters.rows as unknown as Row[]).filter(({ event }) => !event.startsWith("pipeline:"));

function briefly({ count, is_estimate }: Row): string {
  return count === null ? "–" : (is_estimate ? "≈ " : "") + format.briefCount(count);
}

/** The functions that have most of it, within the filters. */
function Culprits({ event }: { event: string }): ComponentChildren {
  const { profile, scope } = useViewer();
  const measure = eventMeasures(profile).find(({ id }) => id === event);
  if (!measure) return null;
  const selection = select(scope, measure);
  return hotFunctions(selection)
    .slice(0, MOST_CULPRITS)
    .filter(({ self }) => self >= LEAST_SHARE * selection.amount)
    .map(({ fn, self }) => (
      <span key={fn}>
        <FunctionName fn={fn} /> <span class="faint">{format.share(self / selection.amount)}</span>
      </span>
    ));
}

function Card(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const rows = rowsOf(profile).filter((row) => !pipelineEventsOf(profile).includes(row.event));
  return (
    rows.some(({ count }) => count !== null) && (
      <section class="card events" aria-label="Events">
        <h2>
          Events{" "}
          <span class="faint">
            {scope.isFiltered && "the whole run's "}counts, and where most occur
          </span>
          <Link onClick={() => go(...toView("counters"))}>All counters</Link>
        </h2>
        {rows.slice(0, MOST_EVENTS).map((row) => (
          <div key={row.event} class="event-row">
            <span title={row.event}>{row.event}</span>
            <strong>{briefly(row)}</strong>
            <span class="faint" title={row.problem ?? undefined}>
              {row.derived}
            </span>
            <span class="culprits">
              <Culprits event={row.event} />
            </span>
          </div>
        ))}
      </section>
    )
  );
}

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const isMeasure = (row: Row): boolean => eventsOf(profile).some(({ name }) => name === row.event);
  const open = (row: Row): void => {
    if (isMeasure(row)) go(...toView("flame"), settings.measure.to(row.event));
  };
  const showEvent = (row: Row): ComponentChildren =>
    isMeasure(row) ? (
      <Link isInRow title="Its flame graph" onClick={() => open(row)}>
        {row.event}
      </Link>
    ) : (
      row.event
    );
  return (
    <>
      <Warnings
        texts={[...profile.warningsOf("counters"), ...(scope.isFiltered ? [WHOLE_RUN] : [])]}
      />
      <Table<Row>
        label="Counters"
        rows={rowsOf(profile)}
        columns={[
          column("event", "Event", "text", (row) => row.event, {
            show: showEvent,
            width: "minmax(150px, 1fr)",
          }),
          column("count", "Count", "count", (row) => row.count, { width: "140px" }),
          column("derived", "That is", "text", (row) => row.derived, {
            width: "minmax(200px, 2.5fr)",
          }),
          column("counted_share", "Counted", "share", (row) => row.counted_share, {
            hint: "Of the time. Under 100%, it took turns with other events, and its count is an estimate",
          }),
          column("sampled_share", "Sampled", "share", (row) => row.sampled_share, {
            hint: "The part of its count that has stacks",
          }),
          column("pmu", "Counted by", "text", (row) => row.pmu, { width: "120px" }),
        ]}
        keyOf={(row) => row.event}
        isFaint={(row) => row.count === null}
        onOpen={open}
        nothing="No event was counted"
      />
      <Footnote>
        An event that was sampled leads to its flame graph.{" "}
        <Prose text={profile.reports.counters.notes.join(" ")} />
      </Footnote>
    </>
  );
}

export const countersPanel: Panel = {
  id: "counters",
  title: "Counters",
  group: "Hardware",
  icon: "chip",
  views: ["counters"],
  readsReports: true,
  searches: "events",
  isOffered: (profile) => rowsOf(profile).length > 0,
  Body,
  LateCard: Card,
};
