import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { CPU, type Measure } from "../analysis/measures";
import { classedPart, mixByFunction } from "../analysis/mix";
import { cpuByStack, fewSamples, sampleCount } from "../analysis/samples";
import { select, type Selection } from "../analysis/selection";
import { type FunctionTime, heaviestFirst, hotFunctions, hottestPlaceIn } from "../analysis/tally";
import { type ThreadTime, threadTimes } from "../analysis/thread-time";
import { endOf } from "../data/events";
import { hasCode } from "../data/machine-code";
import { isJob, stackOwnersOf } from "../data/mpi";
import { identityOf, processIdentityOf } from "../data/profile";
import type { Finding } from "../data/report";
import { Bar } from "../ui/columns";
import { Facts, Figure, IconButton, Legend, StackedBar } from "../ui/controls";
import * as format from "../ui/format";
import { Icon } from "../ui/Icon";
import { Prose, Warnings, WholeRunTag } from "../ui/messages";
import { FunctionName, Link } from "../ui/names";
import {
  NO_FILTERS,
  settings,
  toAssembly,
  toCallers,
  toSource,
  toView,
  useViewer,
} from "../ui/viewer";
import type { Panel } from "./panel";

const MOST_FUNCTIONS = 8;

function sum(amounts: Iterable<number>): number {
  let total = 0;
  for (const amount of amounts) total += amount;
  return total;
}

const runningTime = ({ runningNs, cpuNs }: ThreadTime): number => runningNs ?? cpuNs;

function Figures(): ComponentChildren {
  const { profile, scope } = useViewer();
  const { summary } = profile;
  const wholeNs = summary.elapsed_ns ?? endOf(profile);
  const elapsedNs = Math.max(Math.min(scope.to, wholeNs) - scope.from, 0);
  const cpuNs = select(scope, CPU).amount;
  const cpus =
    summary.usable_millicpus && !summary.scope ? summary.usable_millicpus / 1000 : summary.cpus;
  const times = threadTimes(scope);
  // A sample stands for a whole period, which may be longer than the range.
  const isTooShort =
    scope.hasRange &&
    fewSamples(scope) !== null &&
    times.some((time) => time.runningNs === undefined);
  const hasLength = !profile.isTimeless || summary.elapsed_ns !== null;
  const runningNs = profile.isTimeless ? cpuNs : sum(times.map(runningTime));
  const threads = times.map(({ id }) => id).filter((id) => profile.threads[id].tid);
  const countBy = (identity: typeof identityOf): number =>
    new Set(threads.map((id) => identity(profile, id))).size;
  return (
    <div class="figures">
      {hasLength && (
        <Figure
          label={scope.hasRange ? "Selected" : "Elapsed"}
          value={format.time(elapsedNs)}
          note={scope.hasRange ? `of ${format.time(wholeNs)}` : "from start to end"}
        />
      )}
      {summary.cpu_ns !== null && (
        <Figure
          label="CPU time"
          value={format.time(cpuNs)}
          note={
            summary.samples === null ? "as imported" : format.counted(sampleCount(scope), "sample")
          }
        />
      )}
      {hasLength && summary.cpu_ns !== null && (
        <Figure
          label="CPUs in use"
          value={isTooShort ? "–" : format.shareOf(runningNs, elapsedNs).toFixed(2)}
          note={cpus ? `on average, of ${cpus}` : "on average"}
        />
      )}
      {summary.threads !== null && (
        <Figure
          label="Threads"
          value={format.count(countBy(identityOf))}
          note={`in ${format.counted(countBy(processIdentityOf), "process", "processes")}`}
        />
      )}
      {!summary.scope && <ThreadStates />}
    </div>
  );
}

function ThreadStates(): ComponentChildren {
  const known = threadTimes(useViewer().scope).filter(({ blockedNs }) => blockedNs !== null);
  const parts = {
    running: sum(known.map(runningTime)),
    ready: sum(known.map(({ readyNs }) => readyNs ?? 0)),
    blocked: sum(known.map(({ blockedNs }) => blockedNs ?? 0)),
  };
  const whole = sum(Object.values(parts));
  const labels = Object.entries(parts).map(([state, ns]) => [
    state,
    `${format.share(format.shareOf(ns, whole))} ${state}`,
  ]);
  return (
    whole > 0 && (
      <div class="card figure wide" role="group" aria-label="Thread time">
        <h3>Thread time</h3>
        <StackedBar parts={parts} whole={whole} />
        <Legend entries={Object.fromEntries(labels) as Record<string, string>} />
      </div>
    )
  );
}

function WayOn({ finding }: { finding: Finding }): ComponentChildren {
  const { profile, go } = useViewer();
  const { view, record_with } = finding;
  if (!view)
    return <p class="faint">{record_with && <Prose text={`Record with \`${record_with}\``} />}</p>;
  const fn = finding.function ? profile.findFunction(finding.function, finding.module) : 0;
  const there =
    view === "annotate" && fn > 0 ? [...toAssembly(fn), settings.measure.to("")] : toView(view);
  return (
    <button class="button" onClick={() => go(...there, ...NO_FILTERS)}>
      See the evidence <Icon name="chevron" />
    </button>
  );
}

function Findings(): ComponentChildren {
  const { profile } = useViewer();
  const findings = profile.reports.findings.rows as unknown as Finding[];
  return (
    findings.length > 0 && (
      <section class="card findings" aria-label="Findings">
        <h2>
          Findings <WholeRunTag />
        </h2>
        {findings.map((each) => (
          <div key={each.finding} class="finding">
            <span class="tag strong">{each.kind}</span>
            <p>
              <Prose text={each.finding} />
            </p>
            <span class="faint" title="A rough measure of the elapsed time at stake">
              {each.cost_ns > 0 && `${format.time(each.cost_ns)} at stake`}
            </span>
            <WayOn finding={each} />
          </div>
        ))}
      </section>
    )
  );
}

/** For a program, the kernel's functions count as one. Its own are what a user can change. */
function topFunctions(selection: Selection): FunctionTime[] {
  const { profile } = selection;
  const all = hotFunctions(selection).filter(({ self }) => self > 0);
  const kernel = profile.summary.scope ? 0 : profile.findFunction("[kernel]", "[kernel]");
  const isFolded = ({ fn }: FunctionTime): boolean => kernel > 0 && profile.moduleOf(fn).isKernel;
  const self = sum(all.filter(isFolded).map((row) => row.self));
  const folded = self > 0 ? [{ fn: kernel, self, total: self }] : [];
  return heaviestFirst([...all.filter((row) => !isFolded(row)), ...folded]).slice(
    0,
    MOST_FUNCTIONS,
  );
}

/** Most of the CPU time in MPI is spinning, and what was not sampled may have been there too. */
const OUTSIDE_MPI: Measure = {
  ...CPU,
  weigh(scope) {
    const { isMpi } = stackOwnersOf(scope.profile);
    const isLeftOut = (stack: number): boolean =>
      isMpi[stack] > 0 ||
      scope.profile.isStandIn(scope.profile.leafFunction(stack), "[not sampled]");
    return cpuByStack(scope).map((ns, stack) => (ns && !isLeftOut(stack) ? ns : 0));
  },
};

function TopFunctions(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const selection = select(scope, isJob(profile) ? OUTSIDE_MPI : CPU);
  const hottest = topFunctions(selection);
  const byCpu = settings.measure.to("");
  return (
    <section class="card" aria-label="Top functions">
      <h2>
        Top functions{" "}
        <span class="faint">own CPU time{isJob(profile) && " outside MPI"}, and hottest line</span>
        <Link onClick={() => go(...toView("bottom-up"), byCpu)}>All functions</Link>
      </h2>
      {hottest.map(({ fn, self }) => {
        const place = hottestPlaceIn(selection, fn);
        const mix = mixByFunction(selection).get(fn);
        return (
          <div key={fn} class="top-entry">
            <button
              class="top-row top-function"
              onClick={() => go(...(place.file ? toSource(place) : toCallers(fn)), byCpu)}
            >
              <FunctionName fn={fn} />
              <span class="faint">{format.place(profile, place)}</span>
              <span class="with-share">
                <span>{format.time(self)}</span>
                <span class="faint">{format.share(self / selection.amount)}</span>
                <Bar part={self / selection.amount} />
              </span>
            </button>
            {mix && classedPart(mix) > 0 ? (
              <IconButton
                icon="assembly"
                label={`The assembly of ${format.shortName(profile.names[fn])}`}
                onClick={() => go(...toAssembly(fn), byCpu)}
              />
            ) : (
              hasCode(profile) && <span class="icon-button" />
            )}
          </div>
        );
      })}
      {hottest.length === 0 && (
        <p class="remark">No CPU time {scope.isFiltered ? "within the filters" : "was seen"}.</p>
      )}
    </section>
  );
}

function Quality(): ComponentChildren {
  const { profile, read } = useViewer();
  const { summary, reports } = profile;
  const card = useRef<HTMLElement>(null);
  const isAskedFor = read(settings.row) === "warnings";
  useLayoutEffect(() => {
    if (isAskedFor) card.current?.scrollIntoView({ block: "nearest" });
  }, [isAskedFor]);
  const { samples, sample_rate, lost_samples, complete_stacks, rusage_cpu_ns } = summary;
  const ofCpuTime = (ns: number): string | false =>
    summary.cpu_ns !== null && format.share(format.shareOf(ns, summary.cpu_ns));
  const rate = sample_rate ? ` at ${format.count(sample_rate)} Hz` : "";
  return (
    <section ref={card} class="card" aria-label="Data quality">
      <h2>
        Data quality <WholeRunTag />
      </h2>
      <Warnings texts={reports.summary.warnings} />
      {reports.summary.warnings.length === 0 && (
        <p class="fine">
          <Icon name="check" /> No warnings about this recording.
        </p>
      )}
      <Facts
        facts={{
          Samples: samples !== null && format.count(samples) + rate,
          Timeline: profile.isTimeless && "none in the imported file",
          Lost: lost_samples !== null && (lost_samples ? format.count(lost_samples) : "none"),
          "Whole stacks": complete_stacks !== null && format.share(complete_stacks),
          "Not sampled":
            (!profile.isTimeless || summary.not_sampled_ns > 0) &&
            ofCpuTime(summary.not_sampled_ns),
          Unnamed: ofCpuTime(summary.unnamed_ns),
          Measured: rusage_cpu_ns
            ? `${format.share((summary.measured_cpu_ns ?? 0) / rusage_cpu_ns)} of the ${format.time(rusage_cpu_ns)} that the kernel charged`
            : null,
          Sampler: summary.sampler,
          "CPU time": summary.cpu_time_grade,
          "Runtime support": summary.runtime_support,
          Analyses: summary.analyses?.replaceAll(",", ", "),
          Machine: summary.machine,
          Started: summary.started_at,
        }}
      />
    </section>
  );
}

function Body(): ComponentChildren {
  const { profile, panels } = useViewer();
  return (
    <div class="summary" tabIndex={0}>
      {isJob(profile) && <Findings />}
      {panels.map(({ id, LeadCard }) => LeadCard && <LeadCard key={id} />)}
      <Figures />
      {panels.map(({ id, Card }) => Card && <Card key={id} />)}
      {!isJob(profile) && <Findings />}
      <div class="columns">
        <div class="figures">
          <TopFunctions />
          {panels.map(({ id, LateCard }) => LateCard && <LateCard key={id} />)}
        </div>
        <Quality />
      </div>
    </div>
  );
}

export const summaryPanel: Panel = {
  id: "summary",
  title: "Summary",
  group: "",
  icon: "summary",
  views: ["summary", "findings"],
  readsReports: true,
  showsCpuTime: true,
  Body,
};
