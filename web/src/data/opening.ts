/** The filters of the command line, with which the page opens. */
import type { Filter } from "../analysis/scope";
import { listRanks } from "../mpi/rank-list";
import { cached } from "./cached";
import type { Profile } from "./profile";

type Opening = Filter & { measure: string };

export const openingOf = cached(({ archive }: Profile): Opening => {
  const opening = archive.value("opening") as Omit<Opening, "ranks"> & { ranks: number[] };
  return { ...opening, ranks: listRanks(opening.ranks) };
});
