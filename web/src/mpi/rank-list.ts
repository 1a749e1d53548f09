/** Ranks' numbers as `--rank` takes them, such as "0-3,7". */

/** The first and the last of each run. */
export type RankList = number[][];

/** Null if it is none. */
export function parseRanks(text: string): RankList | null {
  const runs = text.split(",").map((run) => /^\s*(\d{1,10})\s*(?:-\s*(\d{1,10})\s*)?$/.exec(run));
  const list = runs.map((ends) => (ends ? [Number(ends[1]), Number(ends[2] ?? ends[1])] : [1, 0]));
  return list.every(([first, last]) => first <= last) ? list : null;
}

export const spellRanks = (list: RankList): string =>
  list.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");

export function listRanks(numbers: Iterable<number>): RankList {
  const list: RankList = [];
  for (const number of [...new Set(numbers)].sort((a, b) => a - b)) {
    const run = list.at(-1);
    if (run?.[1] === number - 1) run[1] = number;
    else list.push([number, number]);
  }
  return list;
}

/** An empty list keeps all. */
export const keepsRank = (list: RankList, number: number): boolean =>
  list.length === 0 || list.some(([first, last]) => first <= number && number <= last);

const MOST_RUNS = 4;

/** "rank 3", "ranks 0-3,7", or how many they are. */
export function describeRanks(list: RankList): string {
  const count = list.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  if (list.length > MOST_RUNS) return `${count} ranks`;
  return `${count === 1 ? "rank" : "ranks"} ${spellRanks(list)}`;
}
