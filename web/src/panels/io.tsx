import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { CPU, WAIT } from "../analysis/measures";
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { objectsOf } from "../data/events";
import type { Profile } from "../data/profile";
import { column, timeWithShare } from "../ui/columns";
import * as format from "../ui/format";
import { Footnote, Warnings } from "../ui/messages";
import { Stack } from "../ui/Stack";
import { Table } from "../ui/Table";
import { settings, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const AMOUNTS = ["calls", "read", "written", "waitNs", "faults"] as const;
const MOST_STACKS = 12;

/** `row` is the first that went into it, and says what it is about. */
type Traffic = Record<(typeof AMOUNTS)[number], number> & { row: number };

const transfersOf = cached(({ archive }: Profile) =>
  archive.table("io", ["thread", "stack", "frame", "object"], ["time", ...AMOUNTS]),
);

/** Most waiting first, then most bytes. A null key leaves a transfer out. */
function sumTraffic(scope: Scope, keyOf: (row: number) => number | string | null): Traffic[] {
  const io = transfersOf(scope.profile);
  const sums = new Map<number | string, Traffic>();
  for (let row = 0; row < io.rows; row++) {
    const isKept = scope.holds(io.time[row]) && scope.admits(io.thread[row], io.stack[row]);
    const key = isKept ? keyOf(row) : null;
    if (key === null) continue;
    const sum = sums.get(key) ?? { row, calls: 0, read: 0, written: 0, waitNs: 0, faults: 0 };
    sums.set(key, sum);
    for (const amount of AMOUNTS) sum[amount] += io[amount][row];
  }
  return [...sums.values()].sort(
    (a, b) => b.waitNs - a.waitNs || b.read + b.written - a.read - a.written,
  );
}

const trafficByFile = cached((scope: Scope) => {
  const { object } = transfersOf(scope.profile);
  return sumTraffic(scope, (row) => object[row]);
});

/** One line may reach a file along many ways through stdio, which all count as one. */
function trafficByStack(scope: Scope, object: number): Traffic[] {
  const { profile } = scope;
  const io = transfersOf(profile);
  const keys = new Map<number, string>();
  return sumTraffic(scope, (row) => {
    if (io.object[row] !== object) return null;
    if (!keys.has(io.stack[row])) {
      const frames = profile.framesOf(io.stack[row]);
      const calls = frames.slice(frames.indexOf(io.frame[row])).map((at) => profile.frames.fn[at]);
      keys.set(io.stack[row], `${profile.frames.line[io.frame[row]]} ${calls.join()}`);
    }
    return keys.get(io.stack[row]) ?? null;
  });
}

function describe({ calls, read, written, waitNs, faults }: Traffic): string {
  return [
    read > 0 && `${format.bytes(read)} read`,
    written > 0 && `${format.bytes(written)} written`,
    calls > 0 && format.counted(calls, "call"),
    faults > 0 && format.counted(faults, "page fault"),
    waitNs > 0 && `waited ${format.time(waitNs)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function FileDetail({ object }: { object: number }): ComponentChildren {
  const { profile, scope } = useViewer();
  const io = transfersOf(profile);
  const stacks = useMemo(() => trafficByStack(scope, object), [scope, object]);
  const measure = profile.sawCalls("threading") ? WAIT : CPU;
  return (
    <aside class="detail" aria-label="Stacks">
      <header>
        <h3 class="name">{objectsOf(profile)[object].name}</h3>
        <p class="faint">
          Used from {format.counted(stacks.length, "stack")}
          {stacks.length > MOST_STACKS && `; these are the heaviest ${MOST_STACKS}`}
        </p>
      </header>
      {stacks.slice(0, MOST_STACKS).map((traffic) => (
        <Stack
          key={traffic.row}
          title={describe(traffic)}
          stack={io.stack[traffic.row]}
          ownFrame={io.frame[traffic.row]}
          alongWith={[settings.measure.to(measure.id)]}
        />
      ))}
    </aside>
  );
}

function Body(): ComponentChildren {
  const { profile, scope } = useViewer();
  const { object } = transfersOf(profile);
  const objects = objectsOf(profile);
  const rows = trafficByFile(scope);
  const wholeNs = rows.reduce((sum, row) => sum + row.waitNs, 0);
  const nameOf = ({ row }: Traffic): string => objects[object[row]].name;
  return (
    <>
      <Warnings texts={profile.warningsOf("io")} />
      <Table<Traffic>
        label="I/O"
        rows={rows}
        columns={[
          column("file", "File", "text", nameOf, {
            // The end of a path says most.
            show: (row) => (
              <span class="cut-start">
                <bdi>{nameOf(row)}</bdi>
              </span>
            ),
            width: "minmax(160px, 4fr)",
          }),
          column("kind", "Kind", "text", ({ row }) => objects[object[row]].kind, { width: "72px" }),
          timeWithShare("wait_ns", "Waited", (row) => row.waitNs, wholeNs),
          column("read_bytes", "Read", "bytes", (row) => row.read),
          column("written_bytes", "Written", "bytes", (row) => row.written),
          column("calls", "Calls", "count", (row) => row.calls, { width: "72px" }),
          column("major_faults", "Faults", "count", (row) => row.faults, { width: "64px" }),
        ]}
        keyOf={({ row }) => object[row]}
        nothing="No input or output"
        detail={({ row }) => <FileDetail object={object[row]} />}
      />
      <Footnote>
        Files, pipes and sockets. Under a time range, I/O counts at the moment when it was noted.
      </Footnote>
    </>
  );
}

export const ioPanel: Panel = {
  id: "io",
  title: "I/O",
  group: "Threads",
  icon: "io",
  views: ["io", "io-stacks"],
  searches: "files",
  lack: (profile) => (profile.sawCalls("io") ? null : profile.warningsOf("io").join(" ")),
  Body,
};
