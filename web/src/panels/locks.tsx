import type { ComponentChildren } from "preact";
import { lackOfWaits } from "../analysis/measures";
import type { Scope } from "../analysis/scope";
import { groupWaits, type WaitGroup } from "../analysis/waits";
import { cached } from "../data/cached";
import { objectsOf, sitesOf } from "../data/events";
import { column, functionColumn } from "../ui/columns";
import { Footnote, Warnings } from "../ui/messages";
import { FunctionName } from "../ui/names";
import { Table } from "../ui/Table";
import { useViewer } from "../ui/viewer";
import { IDLE_NOTE, toWaitingLine, waitColumns, WaitDetail } from "../ui/WaitDetail";
import type { Panel } from "./panel";

/** The worst object first. A join lasts as long as a thread works, which is no contention, so joins
 * follow the rest. */
const groupsOf = cached((scope: Scope) => {
  const { profile } = scope;
  const { reason, object, joined, frame, holderFrame } = sitesOf(profile);
  const { fn } = profile.frames;
  const isJoin = (site: number): boolean => reason[site] === "join";
  const subjectOf = (site: number): string =>
    isJoin(site) ? `t${joined[site]}` : `o${object[site]}`;
  const groups = groupWaits(scope, (site) =>
    isJoin(site) || objectsOf(profile)[object[site]].isForThreads
      ? `${subjectOf(site)}-${fn[frame[site]]}-${fn[holderFrame[site]]}`
      : null,
  );
  const bySubject = new Map<string, { ns: number; groups: WaitGroup[] }>();
  for (const group of groups) {
    const key = `${subjectOf(group.site)} ${group.isIdle}`;
    const subject = bySubject.get(key) ?? { ns: 0, groups: [] };
    bySubject.set(key, subject);
    subject.ns += group.ns;
    subject.groups.push(group);
  }
  const rank = ([{ isIdle, site }]: WaitGroup[]): number =>
    2 * Number(isIdle) + Number(isJoin(site));
  return [...bySubject.values()]
    .sort((a, b) => rank(a.groups) - rank(b.groups) || b.ns - a.ns)
    .flatMap((subject) => subject.groups);
});

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { reason, object, joined, frame, holderFrame } = sitesOf(profile);
  const groups = groupsOf(scope);
  const nameOf = ({ site }: WaitGroup): string => {
    if (reason[site] !== "join") return objectsOf(profile)[object[site]].name;
    const { tid, name } = profile.threads[joined[site]];
    return joined[site] ? `thread ${tid} (${name})` : "[unknown thread]";
  };
  const kindOf = ({ site }: WaitGroup): string =>
    reason[site] === "join" ? "join" : objectsOf(profile)[object[site]].kind;
  const waiterOf = ({ site }: WaitGroup): number => profile.frames.fn[frame[site]];
  const holderOf = ({ site }: WaitGroup): number => profile.frames.fn[holderFrame[site]];
  const width = "minmax(90px, 1.5fr)";
  return (
    <>
      <Warnings texts={profile.warningsOf("waits")} />
      <Table<WaitGroup>
        label="Locks"
        rows={groups}
        columns={[
          column("object", "Object", "text", nameOf, { width: "minmax(110px, 2fr)" }),
          column("kind", "Kind", "text", kindOf, { width: "84px" }),
          { ...functionColumn(profile, waiterOf, "waiter", "Waiter"), width },
          column(
            "holder",
            "Holder",
            "text",
            (row) => (holderOf(row) ? profile.names[holderOf(row)] : null),
            {
              show: (row) => holderOf(row) > 0 && <FunctionName fn={holderOf(row)} />,
              hint: "Where it was released or signalled",
              width,
            },
          ),
          ...waitColumns(profile, groups),
        ]}
        keyOf={(group) => group.key}
        isFaint={(group) => group.isIdle}
        onOpen={(group) => go(...toWaitingLine(profile, group))}
        nothing="No thread waited for another"
        detail={(group) => <WaitDetail title={nameOf(group)} group={group} />}
      />
      <Footnote>
        The worst object first, then joins. The stacks are those of the row's heaviest pair.{" "}
        {groups.at(-1)?.isIdle && IDLE_NOTE}
      </Footnote>
    </>
  );
}

export const locksPanel: Panel = {
  id: "locks",
  title: "Locks",
  group: "Threads",
  icon: "lock",
  views: ["locks"],
  searches: "locks",
  lack: lackOfWaits,
  Body,
};
