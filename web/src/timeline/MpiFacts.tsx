/** What the timeline's tooltip says of MPI. */
import type { ComponentChildren } from "preact";
import {
  messagesOf,
  stepsOf,
  mpiWaitsOf,
  NEVER_RETURNED,
  PATTERNS,
  rankAt,
  callAt,
} from "../data/mpi";
import type { Profile } from "../data/profile";
import { describeSite } from "../mpi/parts";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { useViewer } from "../ui/viewer";
import type { MpiSpot } from "./mpi-lanes";

function callFacts(profile: Profile, call: number): Record<string, ComponentChildren> {
  const { site, length, calls, gap, peer, sent, received } = stepsOf(profile);
  const polls = calls[call] > 1 ? ` in ${format.count(calls[call])} polls` : "";
  const remark = calls[call] === NEVER_RETURNED ? ", and it never returned" : polls;
  const bytes = sent[call] || received[call];
  return {
    Call: `${callAt(profile, site[call])}, ${format.time(length[call] - gap[call])}${remark}`,
    Peer: peer[call] >= 0 && `rank ${peer[call]}`,
    Size: bytes > 0 && format.bytes(bytes),
  };
}

function waitFacts(profile: Profile, wait: number): Record<string, ComponentChildren> {
  const { lateSite, pattern, length } = mpiWaitsOf(profile);
  return {
    Waiting: `${PATTERNS[pattern[wait]]}, ${format.time(length[wait])}`,
    For: `${rankAt(profile, lateSite[wait]).name}'s ${describeSite(profile, lateSite[wait])}`,
  };
}

export function mpiFacts(profile: Profile, spot: MpiSpot): Record<string, ComponentChildren> {
  const { call, wait, unseen } = spot;
  return {
    ...(call !== undefined && callFacts(profile, call)),
    ...(wait !== undefined && waitFacts(profile, wait)),
    MPI: unseen && `${format.share(unseen)} of the time here, in calls that have no mark`,
  };
}

export function MessageFacts({ message }: { message: number }): ComponentChildren {
  const { profile } = useViewer();
  const { sendSite, receiveSite, length, tag, bytes, awaited } = messagesOf(profile);
  const [sent, received] = [sendSite[message], receiveSite[message]];
  return (
    <>
      <strong class="name">
        {rankAt(profile, sent).name} → {rankAt(profile, received).name}
      </strong>
      <Facts
        facts={{
          Message: format.bytes(bytes[message]) + (tag[message] < 0 ? "" : `, tag ${tag[message]}`),
          Sent: describeSite(profile, sent),
          Received: `${describeSite(profile, received)}, ${format.time(length[message])} later`,
          Awaited:
            awaited[message] > 0 && `for ${format.time(awaited[message])} before it was sent`,
        }}
      />
    </>
  );
}
