/** The names beside the lanes, by which threads are chosen. */
import type { ComponentChildren } from "preact";
import { cpuByThread } from "../analysis/samples";
import { rankOfThread } from "../data/mpi";
import { processIdentityOf } from "../data/profile";
import * as format from "../ui/format";
import { px, rowsInSight, type Viewport } from "../ui/hooks";
import { useViewer } from "../ui/viewer";
import { headHeight, laneHeight } from "./paint";

type Modifiers = Partial<Pick<MouseEvent, "ctrlKey" | "metaKey" | "shiftKey" | "altKey">>;
export type ChooseLane = (lane: number, modifiers: Modifiers) => void;

/** As in a file manager: Ctrl adds or drops one lane, and Shift takes all since the last choice. */
export function threadsAfterChoice(
  lanes: number[][],
  chosen: number[],
  [lane, last]: number[],
  { ctrlKey, metaKey, shiftKey }: Modifiers,
): number[] {
  if (shiftKey) return lanes.slice(Math.min(lane, last), Math.max(lane, last) + 1).flat();
  const others = chosen.filter((id) => !lanes[lane].includes(id));
  const wasChosen = others.length < chosen.length;
  if (ctrlKey || metaKey) return wasChosen ? others : [...others, ...lanes[lane]];
  return wasChosen && others.length === 0 ? [] : lanes[lane];
}

interface Props {
  lanes: number[][];
  viewport: Viewport;
  cursor: number;
  id: string;
  onChoose: ChooseLane;
}

export function LaneLabels({ lanes, viewport, cursor, id, onChoose }: Props): ComponentChildren {
  const { profile, scope } = useViewer();
  const byThread = cpuByThread(scope);
  return rowsInSight(viewport, laneHeight(profile), lanes.length).map((lane) => {
    const threads = lanes[lane].map((thread) => profile.threads[thread]);
    const { name, tid, process, pid } = threads[threads.length - 1];
    const cpuNs = lanes[lane].reduce((sum, thread) => sum + byThread[thread], 0);
    const [above, own] = [lanes[lane - 1] ?? lanes[0], lanes[lane]].map(([thread]) =>
      processIdentityOf(profile, thread),
    );
    const rank = rankOfThread(profile, lanes[lane][threads.length - 1]);
    const startsProcess = above !== own;
    const names = threads.map((thread) => thread.name).join(", then ");
    return (
      <div
        key={lane}
        id={`${id}-${lane}`}
        role="option"
        class={`lane-label ${lane === cursor ? "cursor" : ""} ${startsProcess ? "first" : ""}`}
        style={{
          top: px(headHeight(profile) + lane * laneHeight(profile)),
          height: px(laneHeight(profile)),
        }}
        title={`${names}: thread ${tid} of ${process} (${pid})${rank ? `, ${rank.name} on ${rank.node.name}` : ""}, and its CPU time.\nClick to keep only it; with Ctrl or Shift, several; with Alt, its ${rank ? "rank" : "process"}.`}
        aria-selected={lanes[lane].some((thread) => scope.filter.threads.includes(thread))}
        onClick={(event) => onChoose(lane, event)}
      >
        <span>{rank?.name ?? name}</span>
        <span class="faint cut">{rank && tid === pid ? rank.node.name : tid || ""}</span>
        <span class="faint">{cpuNs > 0 && format.time(cpuNs)}</span>
      </div>
    );
  });
}
