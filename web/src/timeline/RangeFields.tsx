/** The selected range as two fields, for exact ends and for the keyboard. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { endOf } from "../data/events";
import { parseTime } from "../ui/format";
import { settings, useViewer } from "../ui/viewer";

function Field({ side }: { side: 0 | 1 }): ComponentChildren {
  const { profile, read, go } = useViewer();
  const whole = [0, endOf(profile)];
  const range = read(settings.range).length ? read(settings.range) : whole;
  const text = range[side] === whole[side] ? "" : `${Number((range[side] / 1e9).toFixed(6))} s`;
  const field = useRef<HTMLInputElement>(null);
  // Only when its own end changes, so that what is being typed outlasts a change of the other.
  useLayoutEffect(() => {
    if (field.current) field.current.value = text;
    field.current?.setCustomValidity("");
  }, [text]);

  const take = (input: HTMLInputElement): void => {
    const time = input.value.trim() ? parseTime(input.value) : whole[side];
    const ends = range.with(side, time ?? NaN);
    let problem = "";
    if (time === null) problem = "Give seconds, or a number with ns, us, ms, s, m or h.";
    else if (ends[0] >= ends[1]) problem = "The range must end after it starts.";
    input.setCustomValidity(problem);
    if (input.reportValidity())
      go(settings.range.to(ends.every((end, i) => end === whole[i]) ? [] : ends));
  };
  return (
    <label>
      {side ? "To" : "From"}
      <input
        ref={field}
        placeholder={side ? "end" : "start"}
        spellcheck={false}
        onInput={(event) => event.currentTarget.setCustomValidity("")}
        onChange={(event) => take(event.currentTarget)}
      />
    </label>
  );
}

export function RangeFields(): ComponentChildren {
  return (
    <span class="range-fields">
      <Field side={0} />
      <Field side={1} />
    </span>
  );
}
