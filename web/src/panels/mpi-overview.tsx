/** How well an MPI job used its ranks, and when. */
import type { ComponentChildren } from "preact";
import { delaysOf, jobOf, PATTERNS, rankAt } from "../data/mpi";
import { timelineWarnings } from "../mpi/bounds";
import { describeSite, MPI_PANEL, RankLink, toRankCode, JobWarnings } from "../mpi/parts";
import { type Efficiency, efficiencyOf, rankTimeWarnings, sumOf } from "../mpi/rank-time";
import { RankMap } from "../mpi/RankMap";
import {
  type Culprit,
  culpritsOf,
  delayingCall,
  describeDelay,
  lateGroups,
  waitWarnings,
} from "../mpi/waits";
import { Bar } from "../ui/columns";
import { Figure } from "../ui/controls";
import * as format from "../ui/format";
import { Icon } from "../ui/Icon";
import { NoRows, Warnings } from "../ui/messages";
import { Link } from "../ui/names";
import { PartsFigure } from "../ui/parts";
import { settings, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MAP_HEIGHT = 320;
const MOST_LISTED = 5;
/** From here up, nothing is blamed. */
const EFFICIENT = 0.9;

function Figures({ efficiency }: { efficiency: Efficiency }): ComponentChildren {
  const { times } = efficiency;
  const mpiNs = sumOf(times, (time) => time.mpiNs);
  const waitedNs = Math.min(
    sumOf(times, (time) => time.waitedNs),
    mpiNs,
  );
  return (
    <div class="figures">
      <Figure
        label="Parallel efficiency"
        value={format.share(efficiency.parallel)}
        note="mean compute ÷ elapsed"
      />
      <Figure
        label="Load balance"
        value={format.share(efficiency.loadBalance)}
        note="mean ÷ most compute"
      />
      <Figure
        label="Communication efficiency"
        value={format.share(efficiency.communication)}
        note="most compute ÷ elapsed"
      />
      <PartsFigure
        label="The ranks' time"
        parts={[
          { colour: "running", label: "Compute", amount: sumOf(times, (time) => time.computeNs) },
          { colour: "mpi-wait", label: "Waiting for a rank", amount: waitedNs },
          { colour: "mpi", label: "Other MPI", amount: mpiNs - waitedNs },
        ]}
      />
    </div>
  );
}

function describeJob({ times, busiest }: Efficiency): string {
  const nodes = new Set(times.map(({ rank }) => rank.node)).size;
  const [, job = ""] = busiest.rank.name.split(/(?= of job)/);
  return `${format.counted(times.length, "rank")}${job} on ${format.counted(nodes, "node")}`;
}

function Cause({ efficiency }: { efficiency: Efficiency }): ComponentChildren {
  const { parallel, loadBalance, communication, busiest, meanComputeNs } = efficiency;
  if (parallel >= EFFICIENT) return "Little is lost to MPI.";
  return loadBalance < communication ? (
    <>
      Most is lost to imbalance: <RankLink rank={busiest.rank} /> computes for{" "}
      {format.time(busiest.computeNs)}, and the mean rank for {format.time(meanComputeNs)}.
    </>
  ) : (
    <>
      Most is lost to communication: even <RankLink rank={busiest.rank} />, which computes most, is
      in MPI for {format.time(busiest.mpiNs)}.
    </>
  );
}

function Verdict({ efficiency }: { efficiency: Efficiency }): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const isOwnDoing = ({ delay }: Culprit): boolean => !delayingCall(profile, delay);
  const worst = efficiency.parallel < EFFICIENT ? culpritsOf(scope).find(isOwnDoing) : undefined;
  const { lateSite, frame } = delaysOf(profile);
  const line = worst && format.place(profile, profile.placeOf(frame[worst.delay]));
  return (
    <section class="card verdict" aria-label="MPI verdict">
      <p>
        <strong>
          {describeJob(efficiency)}: {format.share(efficiency.parallel)} of the time is computing.
        </strong>{" "}
        <Cause efficiency={efficiency} />{" "}
        {worst && (
          <>
            Others wait longest, {format.time(worst.ns)} in all, for{" "}
            <RankLink rank={rankAt(profile, lateSite[worst.delay])} /> while it is in{" "}
            {describeDelay(profile, worst.delay)}
            {line && ` (${line})`}.
          </>
        )}
      </p>
      {worst && (
        <button class="button" onClick={() => go(...toView("mpi-delays"))}>
          See the delays <Icon name="chevron" />
        </button>
      )}
    </section>
  );
}

function LeadCard(): ComponentChildren {
  const efficiency = efficiencyOf(useViewer().scope);
  return (
    efficiency && (
      <>
        <Verdict efficiency={efficiency} />
        <Figures efficiency={efficiency} />
      </>
    )
  );
}

function BusiestRanks({ efficiency }: { efficiency: Efficiency }): ComponentChildren {
  const { go } = useViewer();
  const busiest = efficiency.times.toSorted((a, b) => b.computeNs - a.computeNs);
  return (
    <section class="card" aria-label="Busiest ranks">
      <h2>
        Busiest ranks <span class="faint">compute</span>
        <Link onClick={() => go(...toView("mpi-ranks"))}>All ranks</Link>
      </h2>
      {busiest.slice(0, MOST_LISTED).map(({ rank, computeNs }) => (
        <button key={rank.id} class="top-row" onClick={() => go(...toRankCode(rank))}>
          <span>{rank.name}</span>
          <span class="faint">{rank.node.name}</span>
          <span class="with-share">
            <span>{format.time(computeNs)}</span>
            <span class="faint">{format.share(computeNs / efficiency.elapsedNs)}</span>
            <Bar part={computeNs / efficiency.elapsedNs} colour="running" />
          </span>
        </button>
      ))}
    </section>
  );
}

function LongestWaits(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const groups = lateGroups(scope);
  const wholeNs = sumOf(groups, (group) => group.ns);
  return (
    <section class="card" aria-label="Longest waits">
      <h2>
        Waits <span class="faint">and who was late</span>
        <Link onClick={() => go(...toView("mpi-waits"))}>All waits</Link>
      </h2>
      {groups.slice(0, MOST_LISTED).map(({ key, site, lateSite, pattern, ns }) => (
        <button
          key={key}
          class="top-row"
          title={PATTERNS[pattern]}
          onClick={() => go(...toView("mpi-waits"), settings.row.to(key))}
        >
          <span class="cut">{describeSite(profile, site)}</span>
          <span class="faint">{rankAt(profile, lateSite).name}</span>
          <span class="with-share">
            <span>{format.time(ns)}</span>
            <span class="faint">{format.share(ns / wholeNs)}</span>
            <Bar part={ns / wholeNs} colour="mpi-wait" />
          </span>
        </button>
      ))}
      {groups.length === 0 && <p class="remark">No rank was seen to wait for another.</p>}
    </section>
  );
}

function Body(): ComponentChildren {
  const { profile, scope } = useViewer();
  const efficiency = efficiencyOf(scope);
  if (!efficiency) return <NoRows text="No rank computed" />;
  return (
    <>
      <JobWarnings texts={rankTimeWarnings(scope)} />
      <div class="summary" tabIndex={0}>
        <Figures efficiency={efficiency} />
        <section class="card">
          <h2>
            Ranks by time
            <span class="faint cut">
              {[describeJob(efficiency), jobOf(profile).library].filter(Boolean).join(", ")}. Drag
              to zoom, and click for the timeline.
            </span>
          </h2>
          <RankMap height={MAP_HEIGHT} />
        </section>
        <div class="columns even">
          <BusiestRanks efficiency={efficiency} />
          <LongestWaits />
        </div>
        <Warnings texts={[...new Set([...waitWarnings(scope), ...timelineWarnings(scope)])]} />
      </div>
    </>
  );
}

export const mpiOverviewPanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-efficiency",
  title: "Efficiency",
  icon: "gauge",
  views: ["mpi-efficiency"],
  Body,
  LeadCard,
};
