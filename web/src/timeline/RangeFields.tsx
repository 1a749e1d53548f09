/** The selected range as two fields, for exact ends and for the keyboard. */
import type { ComponentChildren } from "preact";
import { endOf } from "../data/events";
import { parseTime } from "../ui/format";
import { settings, useViewer } from "../ui/viewer";

const seconds = (ns: number): string => `${Number((ns / 1e9).toFixed(6))} s`;

export function RangeFields(): ComponentChildren {
  const { profile, read, go } = useViewer();
  const whole = [0, endOf(profile)];
  const range = read(settings.range);

  const take = (input: HTMLInputElement, side: number): void => {
    const time = input.value.trim() ? parseTime(input.value) : whole[side];
    const ends = (range.length ? range : whole).with(side, time ?? NaN);
    let problem = "";
    if (time === null) problem = "Give seconds, or a number with ns, us, ms, s, m or h.";
    else if (ends[0] >= ends[1]) problem = "The range must end after it starts.";
    input.setCustomValidity(problem);
    if (input.reportValidity())
      go(settings.range.to(ends.every((end, i) => end === whole[i]) ? [] : ends));
  };
  return (
    <span class="range-fields">
      {["From", "To"].map((label, side) => (
        <label key={label}>
          {label}
          <input
            key={range.at(side)}
            defaultValue={range.length ? seconds(range[side]) : ""}
            placeholder={side ? "end" : "start"}
            spellcheck={false}
            onInput={(event) => event.currentTarget.setCustomValidity("")}
            onChange={(event) => take(event.currentTarget, side)}
          />
        </label>
      ))}
    </span>
  );
}
