/** Who waited where, and who made them: the evidence behind a row of waits or locks. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { IDLE, WAIT } from "../analysis/measures";
import { evidenceOf, type WaitGroup } from "../analysis/waits";
import { sitesOf } from "../data/events";
import type { Profile } from "../data/profile";
import type { Change } from "./address";
import { type Column, column, timeWithShare } from "./columns";
import { Facts } from "./controls";
import * as format from "./format";
import { Link, ThreadLinks } from "./names";
import { Stack } from "./Stack";
import { settings, toInterval, toSource, useViewer } from "./viewer";

const measureOf = (group: WaitGroup): Change =>
  settings.measure.to((group.isIdle ? IDLE : WAIT).id);

export function toWaitingLine(profile: Profile, group: WaitGroup): Change[] {
  return [...toSource(profile.placeOf(sitesOf(profile).frame[group.site])), measureOf(group)];
}

export const IDLE_NOTE = "Faint rows are idle workers' waits for work, which hold nobody up.";

/** Shares are of the waits that are not idle. */
export function waitColumns(profile: Profile, groups: WaitGroup[]): Column<WaitGroup>[] {
  const wholeNs = groups.reduce((sum, group) => sum + (group.isIdle ? 0 : group.ns), 0);
  const waited = timeWithShare("wait_ns", "Waited", (group: WaitGroup) => group.ns, wholeNs);
  const show = (group: WaitGroup): ComponentChildren =>
    group.isIdle ? (
      <span class="with-share">
        <span>{format.time(group.ns)}</span>
        <span>idle</span>
      </span>
    ) : (
      waited.show?.(group)
    );
  // Blocked time that no hook saw comes with no count.
  const countOf = ({ site, count }: WaitGroup): number | null =>
    count || sitesOf(profile).reason[site] !== "other" ? count : null;
  return [
    { ...waited, show },
    column("waits", "Waits", "count", countOf, { width: "72px" }),
    column("longest_ns", "Longest", "time", (group) => group.longestNs || null, { width: "76px" }),
  ];
}

function holderWords(group: WaitGroup, reason: string): [who: string, where: string] {
  const neverEnded = group.count > 0 && group.unfinished === group.count;
  if (reason === "join") return ["Waits for", "It is in"];
  if (reason === "lock") return ["Held by", neverEnded ? "The holder is in" : "Released in"];
  if (reason === "barrier") return ["Last to come", "It came in"];
  return ["Woken by", "Woken in"];
}

export function WaitDetail(props: { title: string; group: WaitGroup }): ComponentChildren {
  const { group } = props;
  const { profile, scope, go } = useViewer();
  const { stack, frame, holderStack, holderFrame, reason } = sitesOf(profile);
  const { holders, longest } = useMemo(() => evidenceOf(scope, group), [scope, group]);
  const { site } = group;
  const [who, where] = holderWords(group, reason[site]);
  return (
    <aside class="detail" aria-label="Stacks">
      <header>
        <h3 class="name">{props.title}</h3>
        <Facts
          facts={{
            Waiting: <ThreadLinks threads={[...group.threads]} />,
            [who]: holders.length > 0 && <ThreadLinks threads={holders} />,
            Unfinished: group.unfinished > 0 && format.counted(group.unfinished, "wait"),
            Longest: longest && (
              <Link onClick={() => go(...toInterval(profile, ...longest))}>
                Show it on the timeline
              </Link>
            ),
          }}
        />
      </header>
      {holderStack[site] > 0 && (
        <Stack
          key={`holder ${site}`}
          title={where}
          stack={holderStack[site]}
          ownFrame={holderFrame[site]}
          alongWith={[measureOf(group)]}
        />
      )}
      <Stack
        key={site}
        title="Waited in"
        stack={stack[site]}
        ownFrame={frame[site]}
        alongWith={[measureOf(group)]}
      />
    </aside>
  );
}
