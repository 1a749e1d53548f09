/** OpenMP's parallel regions. */
import type { ComponentChildren } from "preact";
import type { Scope } from "../analysis/scope";
import { waitSums } from "../analysis/waits";
import { cached } from "../data/cached";
import { objectsOf, sitesOf, type WaitObject } from "../data/events";
import { column, functionColumn, placeColumn } from "../ui/columns";
import { Footnote } from "../ui/messages";
import { Table } from "../ui/Table";
import { toSource, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

type Row = NonNullable<WaitObject["region"]> & { id: number; waitNs: number };

const rowsOf = cached((scope: Scope): Row[] => {
  const sites = sitesOf(scope.profile);
  const objects = objectsOf(scope.profile);
  const waitNs = new Float64Array(objects.length);
  for (const { site, ns } of waitSums(scope))
    if (!sites.idle[site]) waitNs[sites.object[site]] += ns;
  return objects
    .flatMap(({ region }, id) => (region ? [{ ...region, id, waitNs: waitNs[id] }] : []))
    .filter((row) => row.waitNs > 0 || !scope.isFiltered)
    .sort((a, b) => b.waitNs - a.waitNs || b.elapsedNs - a.elapsedNs);
});

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const imbalanceOf = (row: Row): number | null =>
    scope.isFiltered || row.threadNs <= 0 ? null : row.waitNs / row.threadNs;
  return (
    <>
      <Table<Row>
        label="Parallel regions"
        rows={rowsOf(scope)}
        columns={[
          functionColumn(profile, (row) => profile.frames.fn[row.frame], "function", "Region"),
          placeColumn(profile, (row) => profile.placeOf(row.frame)),
          column("runs", "Runs", "count", (row) => row.runs),
          column("elapsed_ns", "Elapsed", "time", (row) => row.elapsedNs),
          column("thread_ns", "Thread time", "time", (row) => row.threadNs, { width: "104px" }),
          column("wait_ns", "Barrier wait", "time", (row) => row.waitNs, { width: "104px" }),
          column("imbalance", "Imbalance", "share", imbalanceOf, { width: "104px" }),
        ]}
        keyOf={(row) => row.id}
        onOpen={(row) => go(...toSource(profile.placeOf(row.frame)))}
        nothing="No wait at a barrier"
      />
      <Footnote>
        Imbalance is the share of the threads' time in a region that they spent at its barriers. The
        filters apply only to the barrier wait.
      </Footnote>
    </>
  );
}

export const regionsPanel: Panel = {
  id: "parallel-regions",
  title: "Parallel regions",
  group: "Threads",
  icon: "table",
  views: ["parallel-regions"],
  searches: "regions",
  isOffered: (profile) => objectsOf(profile).some((object) => object.region),
  Body,
};
