/** The ranks and lines that hold the others up. */
import type { ComponentChildren } from "preact";
import { callAt, delaysOf, type Rank, rankAt } from "../data/mpi";
import type { Place } from "../data/profile";
import { DelayPlace, MPI_PANEL, RankLink, SiteStack, toRanks, JobWarnings } from "../mpi/parts";
import { rankTimes, sumOf } from "../mpi/rank-time";
import { type Culprit, culpritsOf, causeWarnings, delayingCall } from "../mpi/waits";
import { column, functionColumn, placeColumn, timeWithShare } from "../ui/columns";
import { Footnote } from "../ui/messages";
import { Table } from "../ui/Table";
import { toSource, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const AS_IN_WHOLE_RUN =
  "The waits are those of the range, but they are shared out among functions as in the whole run.";

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { lateSite, rankFrame } = delaysOf(profile);
  const rankOf = ({ delay }: Culprit): Rank => rankAt(profile, lateSite[delay]);
  const placeOf = ({ delay }: Culprit): Place => profile.placeOf(rankFrame[delay]);
  const wholeNs = sumOf(rankTimes(scope), (time) => time.causedNs);
  const detail = (row: Culprit): ComponentChildren => (
    <aside class="detail" aria-label="Stacks">
      <header>
        <h3 class="name">
          <RankLink rank={rankOf(row)} /> on {rankOf(row).node.name}
        </h3>
      </header>
      <DelayPlace title="While others waited, it was in" frame={rankFrame[row.delay]} />
      <SiteStack
        title={`It then came late, mostly to ${callAt(profile, lateSite[row.delay])} in`}
        site={lateSite[row.delay]}
      />
    </aside>
  );
  return (
    <>
      <JobWarnings
        texts={[...causeWarnings(scope), ...(scope.hasRange ? [AS_IN_WHOLE_RUN] : [])]}
      />
      <Table<Culprit>
        label="Delays"
        rows={culpritsOf(scope)}
        columns={[
          timeWithShare("wait_ns", "Others waited", (row) => row.ns, wholeNs),
          column("rank", "For rank", "id", (row) => rankOf(row).number, { width: "76px" }),
          column("node", "Node", "text", (row) => rankOf(row).node.name, {
            width: "minmax(72px, 0.7fr)",
          }),
          {
            ...functionColumn(profile, (row) => placeOf(row).fn, "function", "While it was in"),
            width: "minmax(120px, 2fr)",
          },
          ...(culpritsOf(scope).some((row) => placeOf(row).file)
            ? [placeColumn(profile, placeOf)]
            : []),
          column("call", "Itself in MPI", "text", (row) => delayingCall(profile, row.delay)),
        ]}
        keyOf={(row) => row.key}
        isFaint={(row) => delayingCall(profile, row.delay) !== null}
        onOpen={(row) => go(...toSource(placeOf(row)), ...toRanks([rankOf(row)]))}
        nothing="No rank was seen to hold another up"
        detail={detail}
      />
      <Footnote>
        Others' waiting, by what the late rank was doing meanwhile. In a faint row it was itself in
        MPI, and may only hand a delay on. The filters choose among the late ranks and their late
        calls.
      </Footnote>
    </>
  );
}

export const mpiDelaysPanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-delays",
  title: "Delays",
  icon: "timer",
  views: ["mpi-delays"],
  searches: "delays",
  Body,
};
