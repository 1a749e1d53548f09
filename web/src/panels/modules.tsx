import type { ComponentChildren } from "preact";
import type { Selection } from "../analysis/selection";
import { heaviestFirst, tallyBy } from "../analysis/tally";
import { cached } from "../data/cached";
import type { Module } from "../data/profile";
import { column, measuredColumn } from "../ui/columns";
import { Facts } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Table } from "../ui/Table";
import { settings, toView, useSelection, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

interface Row extends Module {
  id: number;
  self: number;
  total: number;
}

const rowsOf = cached((selection: Selection): Row[] => {
  const { modules, functions, frames } = selection.profile;
  const { self, total } = tallyBy(
    selection,
    modules.length,
    (frame) => functions.module[frames.fn[frame]],
  );
  return heaviestFirst(
    modules
      .map((module, id) => ({ ...module, id, self: self[id], total: total[id] }))
      .filter(({ id, total }) => total > 0 && selection.scope.modules[id]),
  );
});

function Body(): ComponentChildren {
  const { go } = useViewer();
  const selection = useSelection();
  const focus = (row: Row): void => go(...toView("bottom-up"), settings.modules.to([row.id]));
  return (
    <Table<Row>
      label="Modules"
      rows={rowsOf(selection)}
      columns={[
        column("module", "Module", "text", (row) => row.name, { width: "minmax(150px, 3fr)" }),
        measuredColumn(selection, "self", (row) => row.self),
        measuredColumn(selection, "total", (row) => row.total),
        column("names", "Names from", "text", (row) => row.names),
      ]}
      keyOf={(row) => row.id}
      onOpen={focus}
      nothing={`No ${selection.measure.noun}`}
      detail={(row) => (
        <aside class="detail" aria-label="Module">
          <header>
            <h3 class="name">{row.name}</h3>
            <Facts facts={{ Path: row.path, "For more detail": row.remedy }} />
            <span class="actions">
              <button class="button" onClick={() => focus(row)}>
                <Icon name="filter" /> Its functions
              </button>
            </span>
          </header>
        </aside>
      )}
    />
  );
}

export const modulesPanel: Panel = {
  id: "modules",
  title: "Modules",
  group: "Code",
  icon: "module",
  views: ["modules"],
  isMeasured: true,
  searches: "modules",
  Body,
};
