/** The lines that wrote each watched variable. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { eventSums } from "../analysis/events";
import type { Scope } from "../analysis/scope";
import { eventsOf } from "../data/counters";
import type { Place } from "../data/profile";
import { Bar, column, functionColumn, placeColumn } from "../ui/columns";
import * as format from "../ui/format";
import { Warnings } from "../ui/messages";
import { Table } from "../ui/Table";
import { settings, toSource, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const PREFIX = "writes:";

interface Writer extends Place {
  key: string;
  event: string;
  writes: number;
  /** To its variable, by all writers. */
  whole: number;
}

function writersOf(scope: Scope): Writer[] {
  const { profile } = scope;
  const writers = new Map<string, Writer>();
  eventsOf(profile).forEach(({ name }, index) => {
    if (!name.startsWith(PREFIX)) return;
    const { counts } = eventSums(scope)[index];
    const whole = counts.reduce((sum, count) => sum + count, 0);
    counts.forEach((count, stack) => {
      if (!count) return;
      const place = profile.placeOf(profile.leafFrame(stack));
      const key = [index, place.fn, place.file, place.line].join("-");
      const writer = writers.get(key) ?? { ...place, key, event: name, writes: 0, whole };
      writers.set(key, writer);
      writer.writes += count;
    });
  });
  return [...writers.values()].sort((a, b) => b.writes - a.writes);
}

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const writers = useMemo(() => writersOf(scope), [scope]);
  const showWrites = ({ writes, whole }: Writer): ComponentChildren => (
    <span class="with-bar-only">
      <span>{format.count(writes)}</span>
      <Bar part={format.shareOf(writes, whole)} colour="event" />
    </span>
  );
  return (
    <>
      <Warnings texts={profile.warningsOf("writes")} />
      <Table<Writer>
        label="Writes"
        rows={writers}
        columns={[
          column("variable", "Variable", "text", (row) => row.event.slice(PREFIX.length), {
            width: "minmax(110px, 1fr)",
          }),
          column("writes", "Writes", "count", (row) => row.writes, {
            show: showWrites,
            width: "170px",
          }),
          { ...functionColumn(profile, (row: Writer) => row.fn), width: "minmax(130px, 2fr)" },
          placeColumn(profile, (row: Writer) => row),
        ]}
        keyOf={(row) => row.key}
        keys={(row) => ({ s: () => go(...toSource(row), settings.measure.to(row.event)) })}
        onOpen={(row) => go(...toView("bottom-up"), settings.measure.to(row.event))}
        nothing="No write"
      />
      <footer class="status">
        <span class="faint aside">
          Enter shows the stacks that wrote the variable.
          {eventsOf(profile).some(({ seesKernel }) => !seesKernel) &&
            " What the kernel writes, as in read(), was not seen."}
        </span>
      </footer>
    </>
  );
}

export const writesPanel: Panel = {
  id: "writes",
  title: "Writes",
  group: "Hardware",
  icon: "table",
  views: ["writes", "writes-timeline"],
  searches: "functions",
  isOffered: (profile) => eventsOf(profile).some(({ name }) => name.startsWith(PREFIX)),
  Body,
};
