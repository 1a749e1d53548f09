/** What the program said of itself, through libdwell or ITT. */
import { cached } from "./cached";
import { indexByThread } from "./events";
import type { Profile } from "./profile";

/** A node of the tree that all threads share. Parents come before their children. */
export interface Region {
  name: string;
  kind: "region" | "frame" | "mark" | "counter" | "stray-end";
  parent: number;
  /** The first of its kind and name. */
  namesake: number;
}

export const regionsOf = ({ archive }: Profile): Region[] => archive.value("regions") as Region[];

export const hasLength = ({ kind }: Region): boolean => kind === "region" || kind === "frame";

export const hasKind = (profile: Profile, kind: Region["kind"]): boolean =>
  regionsOf(profile).some((region, id) => id > 0 && region.kind === kind);

/** All that have this one's kind and name: what `--region NAME` means. */
export function namesakesOf(profile: Profile, id: number): number[] {
  const regions = regionsOf(profile);
  return [...regions.keys()].filter((each) => regions[each].namesake === regions[id].namesake);
}

/** By region, 1 for those and all within them; for every one, if there are none. */
export function regionsWithin(profile: Profile, ids: number[]): Uint8Array {
  const regions = regionsOf(profile);
  const mask = new Uint8Array(regions.length).fill(Number(ids.length === 0));
  for (const id of ids) mask[id] = 1;
  for (let id = 1; id < mask.length; id++) mask[id] |= mask[regions[id].parent];
  return mask;
}

/** What each thread did with each region in the whole run. A row has the next so many buckets. */
export const regionTotalsOf = cached(({ archive }: Profile) =>
  archive.table(
    "regionTotals",
    ["region", "thread", "buckets"],
    ["count", "dropped", "unfinished", "total", "self", "least", "most"],
  ),
);

export const regionBucketsOf = cached(({ archive }: Profile) =>
  archive.table("regionBuckets", [], ["middle", "count"]),
);

/** Instances and marks. Of short and frequent ones there are only some. */
export const regionSpansOf = cached(({ archive }: Profile) =>
  archive.table("regionSpans", ["thread", "region"], ["end", "length"]),
);

export const regionSpansByThread = cached((profile: Profile) =>
  indexByThread(profile, regionSpansOf(profile).thread),
);

/** The innermost region of a thread's samples and waits. They are not for drawing. */
export const regionStaysOf = cached(({ archive }: Profile) =>
  archive.table("regionStays", ["thread", "region"], ["start", "length"]),
);

/** `order` has the rows by time. */
export const counterValuesOf = cached(({ archive }: Profile) => {
  const table = archive.table(
    "counterValues",
    ["thread", "region"],
    ["time", "highBits", "lowBits"],
  );
  const bits = new DataView(new ArrayBuffer(8));
  const value = table.highBits.map((high, i) => {
    bits.setUint32(0, high);
    bits.setUint32(4, table.lowBits[i]);
    return bits.getFloat64(0);
  });
  const order = Uint32Array.from(value.keys()).sort((a, b) => table.time[a] - table.time[b]);
  return { ...table, value, order };
});

export const ignoresRegion = ({ archive }: Profile, view: string): boolean =>
  (archive.value("viewsIgnoringRegion") as string[]).includes(view);
