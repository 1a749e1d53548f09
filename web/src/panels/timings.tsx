/** The calls that --trace timed. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { callSpansOf, type Timing, timingsOf } from "../data/calls";
import { BarChart, byPowerOfTwo } from "../ui/BarChart";
import { type Column, column, functionColumn } from "../ui/columns";
import * as format from "../ui/format";
import { Footnote, Warnings } from "../ui/messages";
import { Table } from "../ui/Table";
import { settings, toCallers, toInterval, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MOST_LISTED_CALLS = 5;
const WHOLE_RUN =
  "The table and the histogram are the whole run's. Only the list of longest calls follows the filters.";

function Detail({ timing }: { timing: Timing }): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { end, length, thread, fn } = callSpansOf(profile);
  const longest = useMemo(
    () =>
      [...fn.keys()]
        .filter(
          (i) =>
            fn[i] === timing.fn &&
            scope.threads[thread[i]] &&
            scope.touches(end[i] - length[i], end[i]),
        )
        .sort((a, b) => length[b] - length[a])
        .slice(0, MOST_LISTED_CALLS),
    [timing, scope],
  );
  const bars = byPowerOfTwo(timing.buckets).map(({ from, to, amount }) => ({
    label: format.time(from),
    description: `${format.time(from)} to under ${format.time(to)}: ${format.counted(amount, "call")}`,
    parts: { traced: amount },
  }));
  return (
    <aside class="detail" aria-label="Lengths">
      <header>
        <h3 class="name">{format.shortName(profile.names[timing.fn])}</h3>
        <p class="faint">Less {format.time(timing.probeNs ?? 0)} each, for the probe</p>
        <figure class="histogram small">
          <BarChart bars={bars} mostLabels={4} />
        </figure>
      </header>
      <section>
        <h4>Longest calls: click one to see what it did</h4>
        {longest.map((i) => (
          <button
            key={i}
            class="frame"
            onClick={() =>
              go(
                ...toInterval(profile, thread[i], end[i] - length[i], end[i]),
                settings.range.to([end[i] - length[i], end[i]]),
                settings.threads.to([thread[i]]),
                settings.view.to("flame"),
              )
            }
          >
            <span>{format.time(length[i])}</span>
            <span class="faint">{format.thread(profile, thread[i])}</span>
          </button>
        ))}
        {longest.length === 0 && <p class="remark">None was kept for the timeline.</p>}
      </section>
    </aside>
  );
}

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const dropped = profile.archive.value("droppedCallSpans") as number | null;
  const lengthColumn = (
    name: string,
    heading: string,
    value: (row: Timing) => number | null,
  ): Column<Timing> => column(name, heading, "time", value, { width: "78px" });
  return (
    <>
      <Warnings
        texts={[...profile.warningsOf("timings"), ...(scope.isFiltered ? [WHOLE_RUN] : [])]}
      />
      <Table<Timing>
        label="Traced calls"
        rows={timingsOf(profile)}
        columns={[
          { ...functionColumn(profile, (row) => row.fn), width: "minmax(120px, 1fr)" },
          column("calls", "Calls", "count", (row) => row.calls),
          lengthColumn("total_ns", "Total", (row) => row.totalNs),
          lengthColumn("min_ns", "Least", (row) => row.leastNs),
          lengthColumn("median_ns", "Median", (row) => row.medianNs),
          lengthColumn("p99_ns", "p99", (row) => row.p99Ns),
          lengthColumn("max_ns", "Most", (row) => row.mostNs),
          column("abandoned", "Abandoned", "count", (row) => row.abandoned, {
            hint: "Left by an exception or longjmp, or still running at the end",
            width: "92px",
          }),
        ]}
        keyOf={(row) => row.fn}
        onOpen={(row) => go(...toCallers(row.fn))}
        nothing="No call was timed"
        detail={(row) => <Detail timing={row} />}
      />
      <Footnote>
        Elapsed time from entry to return. The median and p99 are within 3%.
        {dropped
          ? ` The timeline leaves out ${format.counted(dropped, "call")}, mostly short ones.`
          : ""}
      </Footnote>
    </>
  );
}

export const timingsPanel: Panel = {
  id: "timings",
  title: "Traced calls",
  group: "Calls",
  icon: "timer",
  views: ["timings", "timing-histogram"],
  searches: "functions",
  isOffered: (profile) => timingsOf(profile).length > 0,
  Body,
};
