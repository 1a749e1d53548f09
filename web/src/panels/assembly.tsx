/** One function's source and assembly, side by side. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { type Reading, tallyFunctionsAsRead } from "../analysis/instructions";
import { classedPart, mixByFunction } from "../analysis/mix";
import type { Selection } from "../analysis/selection";
import { hotFunctions, hottestPlaceIn, type Tally } from "../analysis/tally";
import { Annotation } from "../assembly/annotation";
import { routinesByFunction } from "../assembly/outline";
import { SideBySide } from "../assembly/SideBySide";
import { hasCode, type MachineCode } from "../data/machine-code";
import { flagSetting } from "../ui/address";
import { Toggle } from "../ui/controls";
import * as format from "../ui/format";
import { amountAndShare, functionKeys } from "../ui/FunctionDetail";
import { focusRows } from "../ui/hooks";
import { SampledListing } from "../ui/Listing";
import { Empty, NoRows, Warnings } from "../ui/messages";
import { kindParts } from "../ui/mix";
import { PartsBar } from "../ui/parts";
import { chosenCode, readPlace, settings, toAssembly, useSelection, useViewer } from "../ui/viewer";
import { WithCode } from "../ui/WithCode";
import type { Panel } from "./panel";

const MOST_CHOICES = 200;
const NOTABLE_SHARE = 0.05;
const showsSamples = flagSetting("sampled");

interface Props {
  selection: Selection;
  code: MachineCode;
  reading: Reading;
  /** By function. */
  tally: Tally;
  fn: number;
}

/** Those that have code and an amount, hottest first. */
function functionsToOffer(code: MachineCode, { self, total }: Tally): number[] {
  return [...routinesByFunction(code).keys()]
    .filter((fn) => total[fn] > 0)
    .sort((a, b) => self[b] - self[a] || total[b] - total[a]);
}

function Chooser({ selection, code, tally, fn }: Props): ComponentChildren {
  const { profile, go } = useViewer();
  const { self } = tally;
  const choices = useMemo(() => {
    return [...new Set([...functionsToOffer(code, tally).slice(0, MOST_CHOICES), fn])].map((id) => (
      <option key={id} value={id}>
        {format.shortName(profile.names[id])}
        {id !== fn && self[id] > 0 && `  ·  ${format.share(self[id] / selection.amount)}`}
      </option>
    ));
  }, [tally, fn]);
  return (
    <select
      class="chooser"
      aria-label="Function"
      title={profile.signatures[fn] ?? profile.names[fn]}
      value={fn}
      onChange={(event) => go(...toAssembly(Number(event.currentTarget.value)))}
      onKeyDown={(event) => event.key === "Escape" && focusRows()}
    >
      {choices}
    </select>
  );
}

function Heading(props: Props): ComponentChildren {
  const { selection, code, fn } = props;
  const { read } = useViewer();
  const { self, total } = props.tally;
  const routines = [...(routinesByFunction(code).get(fn) ?? [])];
  const mix = mixByFunction(selection).get(fn);
  return (
    <header class="subject">
      <Chooser {...props} />
      <span class="faint module">{selection.profile.moduleOf(fn).name}</span>
      <span>
        <span class="faint">Self</span> {amountAndShare(selection, self[fn])}
      </span>
      {total[fn] > self[fn] && (
        <span>
          <span class="faint">Total</span> {amountAndShare(selection, total[fn])}
        </span>
      )}
      {mix && routines.length > 0 && <PartsBar parts={kindParts(mix)} />}
      {routines.some(({ isUnoptimised }) => isUnoptimised) && (
        <span class="tag caution">not optimised</span>
      )}
      <span class="spacer" />
      {selection.measure.skids && routines.length > 0 && (
        <>
          <span class="faint skid">
            {read(showsSamples)
              ? "A sample lands after the slow instruction"
              : "≈ Estimated: samples are moved back to the slow instruction"}
          </span>
          <Toggle setting={showsSamples}>As sampled</Toggle>
        </>
      )}
    </header>
  );
}

function SourceAlone({ selection, code, fn }: Props): ComponentChildren {
  const viewer = useViewer();
  const { profile, adjust } = viewer;
  const place = readPlace(viewer) ?? hottestPlaceIn(selection, fn);
  const why = `There are no instructions of this function: ${code.whyAbsent(fn)}.`;
  if (!place.file)
    return (
      <Empty
        icon="assembly"
        title={`${format.shortName(profile.names[fn])} has no assembly`}
        text={why}
      />
    );
  return (
    <>
      <Warnings texts={[why]} />
      <SampledListing
        {...{ selection, place }}
        keys={functionKeys(viewer, selection, fn)}
        onChoose={({ file, line }) =>
          adjust(chosenCode.to([fn]), settings.place.to([fn, file, line]))
        }
      />
    </>
  );
}

function Annotated({ selection, code, reading, fn }: Props): ComponentChildren {
  const annotation = useMemo(
    () => new Annotation(selection, code, reading, fn),
    [selection, code, reading, fn],
  );
  const mix = mixByFunction(selection).get(fn);
  const missing = mix ? 1 - classedPart(mix) / mix.self : 0;
  const partly = `${format.share(missing)} of its own ${selection.measure.noun} is in copies whose code was not stored, and is not shown here.`;
  return (
    <>
      <Warnings texts={missing >= NOTABLE_SHARE ? [partly] : []} />
      <SideBySide annotation={annotation} />
    </>
  );
}

function Chosen({ code }: { code: MachineCode }): ComponentChildren {
  const { profile, read } = useViewer();
  const selection = useSelection();
  const reading = read(showsSamples) ? "sampled" : "blamed";
  const tally = useMemo(() => tallyFunctionsAsRead(selection, code, reading), [selection, reading]);
  const hottest = useMemo(
    () => functionsToOffer(code, tally).at(0) ?? hotFunctions(selection).at(0)?.fn,
    [tally],
  );
  const [asked] = read(chosenCode);
  const fn = asked > 0 && asked < profile.names.length ? asked : hottest;
  if (fn === undefined) return <NoRows text={`No ${selection.measure.noun}`} />;
  const props: Props = { selection, code, reading, tally, fn };
  return (
    <>
      <Heading {...props} />
      {routinesByFunction(code).has(fn) ? <Annotated {...props} /> : <SourceAlone {...props} />}
    </>
  );
}

export const assemblyPanel: Panel = {
  id: "annotate",
  title: "Assembly",
  group: "Instructions",
  icon: "assembly",
  views: ["annotate"],
  isMeasured: true,
  searches: "instructions",
  isOffered: hasCode,
  Body: () => <WithCode>{(code) => <Chosen code={code} />}</WithCode>,
};
