import type { ComponentChildren } from "preact";
import { lackOfWaits } from "../analysis/measures";
import type { Scope } from "../analysis/scope";
import { groupWaits, type WaitGroup } from "../analysis/waits";
import { cached } from "../data/cached";
import { objectsOf, sitesOf } from "../data/events";
import { column, functionColumn, placeColumn } from "../ui/columns";
import * as format from "../ui/format";
import { Footnote, Warnings } from "../ui/messages";
import { Table } from "../ui/Table";
import { useViewer } from "../ui/viewer";
import { IDLE_NOTE, toWaitingLine, waitColumns, WaitDetail } from "../ui/WaitDetail";
import type { Panel } from "./panel";

const groupsOf = cached((scope: Scope) => {
  const { stack, reason, frame } = sitesOf(scope.profile);
  // OpenMP workers wait in one stack for the ends of all regions, which their frames tell apart.
  return groupWaits(scope, (site) => `${stack[site]}-${reason[site]}-${frame[site]}`);
});

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { stack, frame, reason, object } = sitesOf(profile);
  const groups = groupsOf(scope);
  const calledFrom = ({ site }: WaitGroup): string | null => {
    const frames = profile.framesOf(stack[site]);
    const caller = frames
      .slice(frames.indexOf(frame[site]) + 1)
      .find((at) => !profile.frames.library[at]);
    return caller ? format.shortName(profile.names[profile.frames.fn[caller]]) : null;
  };
  const titleOf = ({ site, sites }: WaitGroup): string => {
    const objects = new Set([...sites].map((each) => object[each]));
    const others = objects.size > 1 ? `, and ${objects.size - 1} more` : "";
    return object[site] ? objectsOf(profile)[object[site]].name + others : reason[site];
  };
  return (
    <>
      <Warnings texts={profile.warningsOf("waits")} />
      <Table<WaitGroup>
        label="Waits"
        rows={groups}
        columns={[
          {
            ...functionColumn(profile, ({ site }) => profile.frames.fn[frame[site]]),
            width: "minmax(110px, 1.5fr)",
          },
          placeColumn(profile, ({ site }) => profile.placeOf(frame[site])),
          column("called_from", "Called from", "text", calledFrom),
          column("reason", "Reason", "text", ({ site }) => reason[site], { width: "88px" }),
          ...waitColumns(profile, groups),
        ]}
        keyOf={(group) => group.key}
        isFaint={(group) => group.isIdle}
        onOpen={(group) => go(...toWaitingLine(profile, group))}
        nothing="No thread waited"
        detail={(group) => <WaitDetail title={titleOf(group)} group={group} />}
      />
      <Footnote>
        Blocked time by call stack and reason, summed over threads.{" "}
        {groups.at(-1)?.isIdle && IDLE_NOTE}
      </Footnote>
    </>
  );
}

export const waitsPanel: Panel = {
  id: "waits",
  title: "Waits",
  group: "Threads",
  icon: "wait",
  views: ["waits"],
  searches: "waits",
  lack: lackOfWaits,
  Body,
};
