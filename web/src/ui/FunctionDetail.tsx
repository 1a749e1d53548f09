/** What is known of one function, and the ways on from it. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { CPU } from "../analysis/measures";
import { samplesByStack } from "../analysis/samples";
import type { Selection } from "../analysis/selection";
import { hotLines, hottestPlaceIn, tallyFunctions } from "../analysis/tally";
import { cached } from "../data/cached";
import { countRemark, countsOf, hasCounts } from "../data/calls";
import { hasCode } from "../data/machine-code";
import { isJob } from "../data/mpi";
import { sourceAt } from "../data/profile";
import { SpreadChart } from "../mpi/spread";
import { Bar } from "./columns";
import { Facts } from "./controls";
import * as format from "./format";
import { Code } from "./highlight";
import { Icon } from "./Icon";
import { settings, toAssembly, toCallers, toSource, useViewer, type Viewer } from "./viewer";

const MOST_LINES = 6;

/** The same keys work on a function in every panel. */
export function functionKeys(
  { go }: Viewer,
  selection: Selection,
  fn: number,
): Record<"s" | "a" | "c" | "f", () => void> {
  const measure = settings.measure.to(selection.measure === CPU ? "" : selection.measure.id);
  return {
    s: () => go(...toSource(hottestPlaceIn(selection, fn)), measure),
    a: () => hasCode(selection.profile) && go(...toAssembly(fn), measure),
    c: () => go(...toCallers(fn), measure),
    f: () => go(settings.functions.to([fn])),
  };
}

interface Props {
  selection: Selection;
  fn: number;
}

export function FunctionActions({ selection, fn }: Props): ComponentChildren {
  const keys = functionKeys(useViewer(), selection, fn);
  return (
    <span class="actions">
      <button class="button" title="Its hottest line (S)" onClick={keys.s}>
        <Icon name="source" /> Source
      </button>
      {hasCode(selection.profile) && (
        <button class="button" title="Its source and instructions (A)" onClick={keys.a}>
          <Icon name="assembly" /> Assembly
        </button>
      )}
      <button class="button" title="Who calls it, and what it calls (C)" onClick={keys.c}>
        <Icon name="callers" /> Callers
      </button>
      <button class="button" title="Keep only the stacks through it (F)" onClick={keys.f}>
        <Icon name="filter" /> Focus
      </button>
    </span>
  );
}

const selfSamples = cached(({ profile, scope }: Selection) => {
  const byFunction = new Float64Array(profile.functions.rows);
  const byStack = samplesByStack(scope);
  for (let stack = 0; stack < byStack.length; stack++)
    if (byStack[stack]) byFunction[profile.leafFunction(stack)] += byStack[stack];
  return { byFunction, all: byFunction.reduce((sum, samples) => sum + samples, 0) };
});

/** With half the 95% interval of its share of the time, by Agresti and Coull. */
function describeSamples(selection: Selection, fn: number): string | null {
  if (selection.measure !== CPU) return null;
  const { byFunction, all } = selfSamples(selection);
  if (!byFunction[fn]) return null;
  const unseen = tallyFunctions(selection).self.find((_, id) =>
    selection.profile.isStandIn(id, "[not sampled]"),
  );
  const part = (byFunction[fn] + 2) / (all + 4);
  const sampled = 1 - (unseen ?? 0) / selection.amount;
  const margin = 1.96 * Math.sqrt((part * (1 - part)) / (all + 4)) * sampled;
  return `${format.count(byFunction[fn])}, so ± ${(margin * 100).toFixed(1)} points`;
}

export function amountAndShare(selection: Selection, amount: number): string {
  return `${format.amount(selection.measure.unit, amount)} · ${format.share(format.shareOf(amount, selection.amount))}`;
}

function countFacts({ profile, scope }: Selection, fn: number): Record<string, string | false> {
  if (!hasCounts(profile)) return {};
  const [count, remark] = [countsOf(profile).get(fn), countRemark(profile, fn)];
  const calls = count
    ? format.count(count.calls) + (scope.isFiltered ? " in the whole run" : "")
    : "not counted";
  const [selfNs, totalNs] = [count?.selfPerCallNs, count?.totalPerCallNs];
  return {
    Calls: remark ? `${calls}: ${remark}` : calls,
    "CPU a call":
      !!totalNs && `${format.time(totalNs)}, of which ${format.time(selfNs ?? 0)} its own`,
  };
}

export function FunctionFacts({ selection, fn }: Props): ComponentChildren {
  const { profile } = selection;
  const { self, total } = tallyFunctions(selection);
  const fullName = profile.signatures[fn] ?? profile.names[fn];
  const shortName = format.shortName(profile.names[fn]);
  const where = [profile.moduleOf(fn).name, format.place(profile, profile.definitionOf(fn))];
  return (
    <header>
      <h3 class="name">{shortName}</h3>
      <p class="faint">{where.filter(Boolean).join(" · ")}</p>
      {fullName !== shortName && <code class="signature">{fullName}</code>}
      <Facts
        facts={{
          Self: amountAndShare(selection, self[fn]),
          Total: amountAndShare(selection, total[fn]),
          Samples: describeSamples(selection, fn),
          ...countFacts(selection, fn),
        }}
      />
      <FunctionActions selection={selection} fn={fn} />
    </header>
  );
}

export function FunctionDetail({ selection, fn }: Props): ComponentChildren {
  const { profile, go } = useViewer();
  const lines = useMemo(
    () =>
      hotLines(selection)
        .filter((line) => line.fn === fn)
        .sort((a, b) => b.total - a.total)
        .slice(0, MOST_LINES),
    [selection, fn],
  );
  const { remedy } = profile.moduleOf(fn);
  return (
    <aside class="detail" aria-label="Function">
      <FunctionFacts selection={selection} fn={fn} />
      {isJob(profile) && <SpreadChart fn={fn} />}
      <section>
        <h4>Hottest lines, with their calls</h4>
        {lines.map((line) => (
          <button key={line.key} class="frame" onClick={() => go(...toSource(line))}>
            <span class="faint">{format.place(profile, line)}</span>
            <span class="with-share">
              <span>{format.amount(selection.measure.unit, line.total)}</span>
              <Bar part={line.total / tallyFunctions(selection).total[fn]} />
            </span>
            {sourceAt(profile, line) && (
              <Code
                file={profile.files[line.file]}
                line={line.line}
                dedent={sourceAt(profile, line)?.search(/\S|$/)}
              />
            )}
          </button>
        ))}
        {lines.length === 0 && (
          <p class="remark">It has no source lines.{remedy && ` For lines: ${remedy}`}</p>
        )}
      </section>
    </aside>
  );
}
