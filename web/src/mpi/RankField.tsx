import type { ComponentChildren } from "preact";
import { ranksInOrder } from "../data/mpi";
import { settings, useViewer } from "../ui/viewer";
import { keepsRank, parseRanks, spellRanks } from "./rank-list";

/** Takes what `--rank` does. */
export function RankField(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const chosen = spellRanks(scope.filter.ranks);
  const onChange = ({ currentTarget: field }: { currentTarget: HTMLInputElement }): void => {
    const list = field.value.trim() ? parseRanks(field.value) : [];
    const isKnown = list && ranksInOrder(profile).some(({ number }) => keepsRank(list, number));
    field.setCustomValidity(isKnown ? "" : list ? "No such rank" : "Give ranks as in 0-3,7");
    if (isKnown) go(settings.ranks.to(list), settings.lane.to([]));
    else field.reportValidity();
  };
  return (
    <label class="range-fields" title="Keep only these, as in 0-3,7 (R)">
      <span>
        Ranks
        <input
          key={chosen}
          class="rank-field"
          placeholder="all"
          defaultValue={chosen}
          onChange={onChange}
        />
      </span>
    </label>
  );
}
