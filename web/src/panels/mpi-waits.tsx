/** Who waited for whom, at which lines, and what the late rank was doing. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import {
  callAt,
  delaysOf,
  type Rank,
  mpiSitesOf,
  mpiWaitsOf,
  PATTERNS,
  rankAt,
  ranksOf,
} from "../data/mpi";
import type { Place } from "../data/profile";
import {
  DelayName,
  DelayPlace,
  MPI_PANEL,
  nameRanks,
  RankChart,
  RankLink,
  SiteStack,
  JobWarnings,
  sumByRank,
  toRanks,
  whereColumn,
} from "../mpi/parts";
import { sumOf } from "../mpi/rank-time";
import {
  delaysBefore,
  describeDelay,
  waitRows,
  waitWarnings,
  type LateGroup,
  lateGroups,
  longestWait,
} from "../mpi/waits";
import { Bar, column, timeWithShare } from "../ui/columns";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { Footnote } from "../ui/messages";
import { Link } from "../ui/names";
import { Table } from "../ui/Table";
import { toInterval, toSource, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MOST_DOINGS = 4;

/** `delays` must have one. */
function Doings({ rank, delays }: { rank: Rank; delays: number[] }): ComponentChildren {
  const { profile, go } = useViewer();
  const { frame, ns } = delaysOf(profile);
  const wholeNs = sumOf(delays, (delay) => ns[delay]);
  const [most] = delays;
  return (
    <>
      <DelayPlace title={`Meanwhile ${rank.name} was mostly in`} frame={frame[most]} />
      {delays.length > 1 && (
        <section aria-label="Meanwhile">
          <h4>While any rank waited for that call, in the whole run</h4>
          {delays.slice(0, MOST_DOINGS).map((delay) => (
            <button
              key={delay}
              class="frame"
              disabled={!profile.frames.file[frame[delay]]}
              onClick={() => go(...toSource(profile.placeOf(frame[delay])), ...toRanks([rank]))}
            >
              <DelayName delay={delay} frame={frame[delay]} />
              <span class="with-share">
                <span>{format.share(format.shareOf(ns[delay], wholeNs))}</span>
                <Bar part={ns[delay] / wholeNs} />
              </span>
            </button>
          ))}
        </section>
      )}
    </>
  );
}

function Detail({ group }: { group: LateGroup }): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { site, lateSite } = group;
  const late = rankAt(profile, lateSite);
  const delays = delaysBefore(profile, lateSite);
  const all = waitRows(scope);
  const byRank = useMemo(
    () => sumByRank(profile, group.rows, (row) => all.site[row], all.ns),
    [group],
  );
  const longest = useMemo(() => longestWait(scope, group), [group]);
  const { thread, end, length } = mpiWaitsOf(profile);
  const showLongest = (): void =>
    go(...toInterval(profile, thread[longest], end[longest] - length[longest], end[longest]));
  return (
    <aside class="detail" aria-label="Stacks">
      <header>
        <h3 class="name">
          {callAt(profile, site)} waits for {late.name}
        </h3>
        <Facts
          facts={{
            Waiting: nameRanks([...byRank.keys()].map((id) => ranksOf(profile)[id])),
            Late:
              lateSite === 0 ? (
                <Link onClick={() => go(...toView("mpi-delays"))}>Delays names them</Link>
              ) : (
                <>
                  <RankLink rank={late} /> on {late.node.name}
                </>
              ),
            Longest: (
              <>
                {format.time(group.longestNs)}{" "}
                {longest >= 0 && <Link onClick={showLongest}>Show it on the timeline</Link>}
              </>
            ),
          }}
        />
      </header>
      {delays.length > 0 && <Doings rank={late} delays={delays} />}
      {lateSite > 0 && (
        <SiteStack title={`It came late to ${callAt(profile, lateSite)} in`} site={lateSite} />
      )}
      <SiteStack title="Waited in" site={site} />
      {byRank.size > 1 && (
        <RankChart
          title="Waiting by rank"
          colour="mpi-wait"
          nsOf={({ id }) => byRank.get(id) ?? 0}
        />
      )}
    </aside>
  );
}

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const groups = lateGroups(scope);
  const placeAt = (site: number): Place => profile.placeOf(mpiSitesOf(profile).frame[site]);
  const mostOf = ({ lateSite }: LateGroup): number | undefined =>
    delaysBefore(profile, lateSite).at(0);
  const doing = (group: LateGroup): string | null => {
    const most = mostOf(group);
    return most === undefined ? null : describeDelay(profile, most);
  };
  const showDoing = (group: LateGroup): ComponentChildren => {
    const most = mostOf(group);
    return most !== undefined && <DelayName delay={most} frame={delaysOf(profile).frame[most]} />;
  };
  return (
    <>
      <JobWarnings texts={waitWarnings(scope)} />
      <Table<LateGroup>
        label="MPI waits"
        rows={groups}
        columns={[
          column("pattern", "Kind", "text", (group) => PATTERNS[group.pattern], {
            width: "100px",
          }),
          column("call", "In", "text", (group) => callAt(profile, group.site), {
            width: "minmax(112px, 1.2fr)",
          }),
          whereColumn(profile, (group) => placeAt(group.site)),
          timeWithShare(
            "wait_ns",
            "Waited",
            (group) => group.ns,
            sumOf(groups, (group) => group.ns),
          ),
          column("waits", "Waits", "count", (group) => group.waits, {
            show: (group) => format.briefCount(group.waits),
            width: "64px",
          }),
          column(
            "caused_by",
            "For rank",
            "id",
            ({ lateSite }) => (lateSite ? rankAt(profile, lateSite).number : null),
            {
              width: "76px",
            },
          ),
          column("doing", "Which was in", "text", doing, {
            show: showDoing,
            hint: "Mostly, while any rank waited for that call in the whole run",
            width: "minmax(104px, 2fr)",
          }),
        ]}
        keyOf={(group) => group.key}
        onOpen={(group) => go(...toSource(placeAt(group.site)))}
        nothing="No rank was seen to wait for another"
        detail={(group) => <Detail group={group} />}
      />
      <Footnote>
        The part of a call in which another rank had yet to make its own, summed over the ranks that
        waited. The filters choose among those; Delays has the same time by the late rank.
      </Footnote>
    </>
  );
}

export const mpiWaitsPanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-waits",
  title: "MPI waits",
  icon: "wait",
  views: ["mpi-waits"],
  searches: "waits",
  Body,
};
