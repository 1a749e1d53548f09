/** A view of `dwell report` as it is, for those that have no panel of their own. */
import type { ComponentChildren } from "preact";
import type { Report } from "../data/report";
import { column, formatValue } from "../ui/columns";
import { Facts } from "../ui/controls";
import { Footnote, Prose, Warnings, WHOLE_RUN } from "../ui/messages";
import { Table } from "../ui/Table";
import { useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

export function reportPanel(view: string, report: Report): Panel {
  const cells = report.rows;
  const rows = [...cells.keys()];
  const depthOf = (row: number): number =>
    report.columns[0].type === "depth" ? Number(cells[row][report.columns[0].name]) : 0;
  const columns = report.columns
    .filter(({ heading }) => heading !== null)
    .map(({ name, heading, type }, i) =>
      column(name, heading ?? name, type, (row: number) => cells[row][name], {
        width: i === 0 && type === "text" ? "minmax(150px, 3fr)" : undefined,
        show: (row) => "\u2003".repeat(i ? 0 : depthOf(row)) + formatValue(type, cells[row][name]),
      }),
    );
  const detail = (row: number): ComponentChildren => {
    const facts = report.columns.map(({ name, type }) => [
      name.replace(/_(ns|bytes)$/, "").replaceAll("_", " "),
      formatValue(type, cells[row][name]),
    ]);
    return (
      <aside class="detail">
        <header>
          <Facts facts={Object.fromEntries(facts) as Record<string, string>} />
        </header>
      </aside>
    );
  };
  const title = view[0].toUpperCase() + view.slice(1).replaceAll("-", " ");

  function Body(): ComponentChildren {
    const { profile, scope } = useViewer();
    return (
      <>
        <Warnings texts={[...profile.warningsOf(view), ...(scope.isFiltered ? [WHOLE_RUN] : [])]} />
        <Table {...{ columns, rows, detail }} label={title} keyOf={String} nothing="No rows" />
        <Footnote>
          {title}: {report.purpose}. <Prose text={report.notes.join(" ")} />
        </Footnote>
      </>
    );
  }
  return { id: view, title, group: "More", icon: "table", views: [view], searches: "rows", Body };
}
