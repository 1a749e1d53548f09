/** What a thread was doing at one moment. */
import type { ComponentChildren } from "preact";
import { callSpansOf } from "../data/calls";
import { objectsOf, samplesOf, sitesOf, spansOf, waitsOf } from "../data/events";
import { stepsOf, mpiSitesOf } from "../data/mpi";
import type { Profile } from "../data/profile";
import { hasLength, regionsOf, regionSpansOf } from "../data/regions";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { FunctionName } from "../ui/names";
import { useViewer } from "../ui/viewer";
import { spotAt } from "./lanes";
import { mpiSpotAt } from "./mpi-lanes";
import { mpiFacts } from "./MpiFacts";
import { regionsAt } from "./region-rows";

const MOST_FRAMES = 5;

function describeSpan(profile: Profile, span: number): string {
  const spans = spansOf(profile);
  const length = spans.length[span];
  const parts = (["running", "ready", "blocked"] as const)
    .filter((state) => spans[state][span] > 0)
    .map((state) => {
      const ns = spans[state][span];
      return ns === length ? state : `${format.share(ns / length)} ${state}`;
    });
  return `${parts.join(", ") || "unknown"} for ${format.time(length)}`;
}

function waitFacts(profile: Profile, wait: number): Record<string, ComponentChildren> {
  const { site, length, holder, waker } = waitsOf(profile);
  const { reason, object } = sitesOf(profile);
  const name = object[site[wait]] ? ` on ${objectsOf(profile)[object[site[wait]]].name}` : "";
  const isHeld = reason[site[wait]] === "lock" && holder[wait] > 0;
  return {
    Wait: `${reason[site[wait]]}${name}, ${format.time(length[wait])}`,
    "Held by": isHeld && format.thread(profile, holder[wait]),
    "Woken by": !isHeld && waker[wait] > 0 && format.thread(profile, waker[wait]),
  };
}

function regionFacts(profile: Profile, spans: number[]): Record<string, ComponentChildren> {
  const { region, length } = regionSpansOf(profile);
  const regions = regionsOf(profile);
  const instances = spans.filter((i) => hasLength(regions[region[i]]));
  const marks = spans.map((i) => regions[region[i]]).filter((each) => !hasLength(each));
  return {
    Within:
      instances.length > 0 &&
      instances.slice(-MOST_FRAMES).map((i) => (
        <p key={i}>
          {regions[region[i]].name}, {format.time(length[i])}
        </p>
      )),
    Mark: [...new Set(marks.map(({ name }) => name))].slice(0, MOST_FRAMES).join(", "),
  };
}

interface Props {
  thread: number;
  time: number;
  nsPerPixel: number;
}

export function SpotFacts({ thread, time, nsPerPixel }: Props): ComponentChildren {
  const { profile } = useViewer();
  const { span, wait, sample, calls = [] } = spotAt(profile, thread, time);
  const traced = callSpansOf(profile);
  let frames = sample === undefined ? [] : profile.framesOf(samplesOf(profile).stack[sample]);
  if (wait !== undefined) {
    const site = waitsOf(profile).site[wait];
    const { stack, frame } = sitesOf(profile);
    frames = profile.framesOf(stack[site]);
    frames = frames.slice(Math.max(frames.indexOf(frame[site]), 0));
  }
  const inMpi = mpiSpotAt(profile, thread, time);
  if (inMpi.call !== undefined)
    frames = profile.framesOf(mpiSitesOf(profile).stack[stepsOf(profile).site[inMpi.call]]);
  return (
    <>
      <strong class="name">{format.thread(profile, thread)}</strong>
      <Facts
        facts={{
          ...mpiFacts(profile, inMpi),
          State: span !== undefined && describeSpan(profile, span),
          ...(wait !== undefined && waitFacts(profile, wait)),
          ...regionFacts(profile, regionsAt(profile, thread, time, nsPerPixel)),
          Traced:
            calls.length > 0 &&
            calls.slice(0, MOST_FRAMES).map((i) => (
              <p key={i}>
                {format.shortName(profile.names[traced.fn[i]])}, {format.time(traced.length[i])}
              </p>
            )),
        }}
      />
      {frames.slice(0, MOST_FRAMES).map((frame, i) => (
        <span key={i} class="frame">
          <FunctionName fn={profile.frames.fn[frame]} />
          <span class="faint">{format.place(profile, profile.placeOf(frame))}</span>
        </span>
      ))}
    </>
  );
}
