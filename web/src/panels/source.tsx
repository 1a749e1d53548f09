/** The hottest lines, and the file of the chosen one with the time of each line. */
import type { ComponentChildren } from "preact";
import { hotFunctions, hotLines, type LineTime } from "../analysis/tally";
import type { Selection } from "../analysis/selection";
import { hasCode } from "../data/machine-code";
import type { Module, Place } from "../data/profile";
import { column, functionColumn, measuredColumn } from "../ui/columns";
import * as format from "../ui/format";
import { functionKeys } from "../ui/FunctionDetail";
import { Grid } from "../ui/Grid";
import { SampledListing } from "../ui/Listing";
import { Empty, NoRows, Warnings } from "../ui/messages";
import { PlaceName } from "../ui/names";
import { useArrangedRows } from "../ui/Table";
import { readPlace, settings, toAssembly, useSelection, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const NOTABLE_SHARE = 0.05;

/** No compiler flag would give lines to the kernel, or to time that was not sampled. */
const isGenerated = ({ name, names }: Module): boolean => names === "jit" || name === "[anonymous]";
const couldHaveLines = (module: Module): boolean =>
  module.names !== null && !module.isKernel && !isGenerated(module);

function warningsOf(selection: Selection): string[] {
  const { profile } = selection;
  const lined = hotLines(selection).reduce((sum, line) => sum + line.self, 0);
  const inCode = hotFunctions(selection).reduce(
    (sum, { fn, self }) => sum + (couldHaveLines(profile.moduleOf(fn)) ? self : 0),
    0,
  );
  const part = format.shareOf(inCode - lined, selection.amount);
  if (part < NOTABLE_SHARE) return [];
  return [
    `${format.share(part)} of the ${selection.measure.noun} has no source line. ` +
      "Compile with `-g`; Modules shows what lacks debug data.",
  ];
}

function NoLines({ fn }: { fn: number }): ComponentChildren {
  const { profile, go } = useViewer();
  const module = profile.moduleOf(fn);
  const { name, isKernel, remedy } = module;
  const way = remedy ? `For lines: ${remedy}` : "Compile it with `-g`, and record again.";
  const otherwise = isKernel
    ? "The kernel gives only its functions' names."
    : isGenerated(module)
      ? "Its code was made at run time, and its runtime told of no lines."
      : "It stands for code not seen.";
  return (
    <Empty
      icon="source"
      title={`${format.shortName(profile.names[fn])} has no source lines`}
      text={couldHaveLines(module) ? `${name} has no debug data for it. ${way}` : otherwise}
    >
      {hasCode(profile) && couldHaveLines(module) && (
        <button class="button" onClick={() => go(...toAssembly(fn))}>
          See its assembly
        </button>
      )}
    </Empty>
  );
}

function Body(): ComponentChildren {
  const viewer = useViewer();
  const { profile, read, adjust } = viewer;
  const selection = useSelection();
  const columns = [
    column("place", "Line", "text", (row: LineTime) => format.place(profile, row), {
      show: (row) => <PlaceName place={row} />,
      width: "minmax(120px, 1.2fr)",
    }),
    { ...functionColumn(profile, (row: LineTime) => row.fn), width: "minmax(90px, 1fr)" },
    measuredColumn(selection, "self", (row: LineTime) => row.self),
  ];
  const arranged = useArrangedRows(hotLines(selection), columns, read(settings.search));
  const place = readPlace(viewer) ?? arranged.rows.at(0);
  const choose = (to: Place): void => adjust(settings.place.to([to.fn, to.file, to.line]));
  const keysAt = ({ fn, file, line }: Place): Record<string, () => void> => ({
    ...functionKeys(viewer, selection, fn),
    a: () => hasCode(profile) && viewer.go(...toAssembly(fn), settings.place.to([fn, file, line])),
  });
  const cursor = arranged.rows.findIndex(
    (row) => row.file === place?.file && row.line === place.line && row.fn === place.fn,
  );
  return (
    <>
      <Warnings texts={warningsOf(selection)} />
      <div class="split source">
        <Grid
          {...{ ...arranged, columns, cursor }}
          label="Hottest lines"
          onCursor={choose}
          keys={keysAt}
          empty={<NoRows text={`No ${selection.measure.noun} on any line`} />}
        />
        {place &&
          (place.file ? (
            <SampledListing {...{ selection, place }} onChoose={choose} keys={keysAt(place)} />
          ) : (
            <NoLines fn={place.fn} />
          ))}
      </div>
    </>
  );
}

export const sourcePanel: Panel = {
  id: "source",
  title: "Source",
  group: "Code",
  icon: "source",
  views: ["lines"],
  isMeasured: true,
  searches: "lines",
  Body,
};
