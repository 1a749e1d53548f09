/** What kind of work each function's time goes to. */
import type { ComponentChildren } from "preact";
import { CPU } from "../analysis/measures";
import { classedPart, type Mix, mixByFunction, wholeMix } from "../analysis/mix";
import { select, type Selection } from "../analysis/selection";
import { cached } from "../data/cached";
import { hasCode } from "../data/machine-code";
import { functionColumn, measuredColumn } from "../ui/columns";
import { functionKeys } from "../ui/FunctionDetail";
import { Footnote } from "../ui/messages";
import { ESTIMATE, kindColumns, kindParts, mixColumn, widthColumn, widthParts } from "../ui/mix";
import { Link } from "../ui/names";
import { PartsFigure } from "../ui/parts";
import { Table } from "../ui/Table";
import { settings, toAssembly, toView, useSelection, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

type Row = Mix & { fn: number };

const rowsOf = cached((selection: Selection): Row[] =>
  [...mixByFunction(selection)]
    .map(([fn, mix]) => ({ ...mix, fn }))
    .sort((a, b) => b.self - a.self),
);

function Classes({
  selection,
  children,
}: {
  selection: Selection;
  children?: ComponentChildren;
}): ComponentChildren {
  const mix = wholeMix(selection);
  const label = `Instruction mix${selection.measure.skids ? ", estimated" : ""}`;
  return classedPart(mix) > 0 && <PartsFigure {...{ label, children }} parts={kindParts(mix)} />;
}

function Card(): ComponentChildren {
  const { scope, go } = useViewer();
  return (
    <Classes selection={select(scope, CPU)}>
      <Link onClick={() => go(...toView("mix"), settings.measure.to(""))}>By function</Link>
    </Classes>
  );
}

function Body(): ComponentChildren {
  const viewer = useViewer();
  const selection = useSelection();
  const { unit, noun, skids } = selection.measure;
  const mixOf = (row: Row): Mix => row;
  return (
    <>
      <div class="figures">
        <Classes selection={selection} />
        <PartsFigure label="Floating point, by width" parts={widthParts(wholeMix(selection))} />
      </div>
      <Table<Row>
        label="Mix"
        rows={rowsOf(selection)}
        columns={[
          { ...functionColumn(viewer.profile, (row: Row) => row.fn), width: "minmax(150px, 2fr)" },
          measuredColumn(selection, "self", (row) => row.self),
          mixColumn(mixOf),
          ...kindColumns(unit, mixOf),
          widthColumn(mixOf),
        ]}
        keyOf={(row) => row.fn}
        keys={(row) => functionKeys(viewer, selection, row.fn)}
        onOpen={(row) => viewer.go(...toAssembly(row.fn))}
        nothing={`No ${noun}`}
      />
      <Footnote>
        {skids && ESTIMATE} Only hot functions have their code stored. Enter or a double click shows
        the assembly.
      </Footnote>
    </>
  );
}

export const mixPanel: Panel = {
  id: "mix",
  title: "Mix",
  group: "Instructions",
  icon: "mix",
  views: ["mix"],
  isMeasured: true,
  searches: "functions",
  isOffered: hasCode,
  Body,
  LateCard: Card,
};
