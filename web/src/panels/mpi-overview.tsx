/** How well an MPI job used its ranks, and when. */
import type { ComponentChildren } from "preact";
import { delaysOf, jobOf, rankAt } from "../data/mpi";
import { timelineWarnings } from "../mpi/bounds";
import { DelayName, JobWarnings, MPI_PANEL, toRankCode } from "../mpi/parts";
import {
  type Efficiency,
  efficiencyOf,
  rankTimes,
  efficiencyWarnings,
  sumOf,
} from "../mpi/rank-time";
import { RankMap } from "../mpi/RankMap";
import { causeWarnings, culpritsOf } from "../mpi/waits";
import { Bar, formatValue } from "../ui/columns";
import { Figure } from "../ui/controls";
import * as format from "../ui/format";
import { NoRows, Warnings } from "../ui/messages";
import { Link } from "../ui/names";
import { PartsFigure } from "../ui/parts";
import { settings, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MAP_HEIGHT = 256;
const MOST_LISTED = 5;

function Figures({ efficiency }: { efficiency: Efficiency }): ComponentChildren {
  const { isMatched } = jobOf(useViewer().profile);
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
        value={formatValue("share", efficiency.loadBalance)}
        note="mean ÷ most compute"
      />
      <Figure
        label="Communication efficiency"
        value={format.share(efficiency.communication)}
        note="most compute ÷ elapsed"
      />
      <PartsFigure
        label={`The time of ${describeJob(efficiency)}`}
        parts={[
          { colour: "running", label: "Compute", amount: sumOf(times, (time) => time.computeNs) },
          { colour: "mpi-wait", label: "Waiting for a rank", amount: waitedNs },
          { colour: "mpi", label: isMatched ? "Other MPI" : "MPI", amount: mpiNs - waitedNs },
        ]}
      />
    </div>
  );
}

function describeJob({ times }: Efficiency): string {
  const nodes = new Set(times.map(({ rank }) => rank.node)).size;
  const [, job = ""] = times[0].rank.name.split(/(?= of job)/);
  return `${format.counted(times.length, "rank")}${job} on ${format.counted(nodes, "node")}`;
}

function LeadCard(): ComponentChildren {
  const { scope } = useViewer();
  const efficiency = efficiencyOf(scope);
  return (
    efficiency && (
      <>
        <Figures efficiency={efficiency} />
        <Warnings texts={efficiencyWarnings(scope)} />
      </>
    )
  );
}

function Amount(props: { ns: number; wholeNs: number; colour: string }): ComponentChildren {
  const part = format.shareOf(props.ns, props.wholeNs);
  return (
    <span class="with-share">
      <span>{format.time(props.ns)}</span>
      <span class="faint">{format.share(part)}</span>
      <Bar part={part} colour={props.colour} />
    </span>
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
          <span class="faint cut">{rank.node.name}</span>
          <Amount ns={computeNs} wholeNs={efficiency.elapsedNs} colour="running" />
        </button>
      ))}
    </section>
  );
}

function Culprits(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { lateSite, rankFrame } = delaysOf(profile);
  const culprits = culpritsOf(scope);
  const wholeNs = sumOf(rankTimes(scope), (time) => time.causedNs);
  return (
    <section class="card culprits" aria-label="Who holds the others up">
      <h2>
        Who holds the others up <span class="faint cut">their waiting</span>
        <Link onClick={() => go(...toView("mpi-delays"))}>All delays</Link>
      </h2>
      {culprits.slice(0, MOST_LISTED).map(({ key, delay, ns }) => (
        <button
          key={key}
          class="top-row"
          onClick={() => go(...toView("mpi-delays"), settings.row.to(key))}
        >
          <span class="cut">{rankAt(profile, lateSite[delay]).name}</span>
          <DelayName delay={delay} frame={rankFrame[delay]} />
          <Amount {...{ ns, wholeNs }} colour="mpi-wait" />
        </button>
      ))}
      {culprits.length === 0 && <p class="remark">No rank was seen to hold another up.</p>}
    </section>
  );
}

function Body(): ComponentChildren {
  const { scope } = useViewer();
  const efficiency = efficiencyOf(scope);
  if (!efficiency) return <NoRows text="No rank ran" />;
  return (
    <>
      <JobWarnings texts={efficiencyWarnings(scope)} />
      <div class="summary" tabIndex={0}>
        <Figures efficiency={efficiency} />
        <section class="card">
          <h2>
            Ranks by time
            <span class="faint cut">Drag to zoom, and click for the timeline.</span>
          </h2>
          <RankMap height={MAP_HEIGHT} />
        </section>
        <div class="columns even">
          <Culprits />
          <BusiestRanks efficiency={efficiency} />
        </div>
        <Warnings texts={[...new Set([...causeWarnings(scope), ...timelineWarnings(scope)])]} />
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
