/** The waits that never ended, with the cycles among them first. */
import type { ComponentChildren } from "preact";
import { Scope } from "../analysis/scope";
import { groupWaits, type WaitGroup, waitSums } from "../analysis/waits";
import { cached } from "../data/cached";
import { sitesOf } from "../data/events";
import type { Profile } from "../data/profile";
import { column } from "../ui/columns";
import { Footnote } from "../ui/messages";
import { Table } from "../ui/Table";
import { useViewer } from "../ui/viewer";
import { WaitDetail } from "../ui/WaitDetail";
import type { Panel } from "./panel";

interface Stuck {
  cycle: number | null;
  tid: number;
  name: string;
  reason: string;
  object: string | null;
  holder_tid: number | null;
  wait_ns: number;
  function: string;
}

const stuckOf = (profile: Profile): Stuck[] => profile.reports.deadlocks.rows as unknown as Stuck[];

/** By thread id, as the system numbers it, the wait that it never came out of. */
const lastWaits = cached((profile: Profile): Map<string, WaitGroup> => {
  const wholeRun = new Scope(profile, {
    range: [],
    threads: [],
    ranks: [],
    functions: [],
    modules: [],
    regions: [],
  });
  const { thread } = sitesOf(profile);
  const unfinished = new Set(waitSums(wholeRun).flatMap((sum) => (sum.unfinished ? sum.site : [])));
  const keyOf = (site: number): string => String(profile.threads[thread[site]].tid);
  const groups = groupWaits(wholeRun, (site) => (unfinished.has(site) ? keyOf(site) : null));
  return new Map(groups.map((group) => [keyOf(group.site), group]));
});

function Body(): ComponentChildren {
  const { profile, scope } = useViewer();
  const kept = new Set(profile.threads.filter((_, id) => scope.threads[id]).map(({ tid }) => tid));
  return (
    <>
      <Table<Stuck>
        label="Deadlocks"
        rows={stuckOf(profile).filter(({ tid }) => !scope.filtersThreads || kept.has(tid))}
        columns={[
          column("cycle", "Cycle", "id", (row) => row.cycle, { width: "60px" }),
          column("name", "Thread", "text", (row) => row.name),
          column("tid", "TID", "id", (row) => row.tid),
          column("function", "Waits in", "text", (row) => row.function),
          column("object", "For", "text", (row) => row.object ?? row.reason),
          column("holder_tid", "Held by", "id", (row) => row.holder_tid),
          column("wait_ns", "Waited", "time", (row) => row.wait_ns),
        ]}
        keyOf={(row) => row.tid}
        nothing="No thread was stuck"
        detail={(row) => {
          const group = lastWaits(profile).get(String(row.tid));
          return group && <WaitDetail title={row.object ?? row.reason} group={group} />;
        }}
      />
      <Footnote>
        What was waiting when the recording ended. Threads in one cycle wait for each other. Of the
        filters, only the choice of threads applies.
      </Footnote>
    </>
  );
}

export const deadlocksPanel: Panel = {
  id: "deadlocks",
  title: "Deadlocks",
  group: "Threads",
  icon: "warning",
  views: ["deadlocks"],
  readsReports: true,
  searches: "threads",
  isOffered: (profile) => stuckOf(profile).length > 0,
  Body,
};
