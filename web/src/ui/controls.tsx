import type { ComponentChildren } from "preact";
import type { Setting } from "./address";
import { clamp, px } from "./hooks";
import { Icon, type IconName } from "./Icon";
import { Swatch } from "./names";
import { useViewer } from "./viewer";

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick: () => void;
}

export function IconButton({ icon, label, onClick }: IconButtonProps): ComponentChildren {
  return (
    <button class="icon-button" title={label} aria-label={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

interface ToggleProps {
  setting: Setting<boolean>;
  children: ComponentChildren;
}

export function Toggle({ setting, children }: ToggleProps): ComponentChildren {
  const { read, adjust } = useViewer();
  return (
    <label class="toggle">
      <input
        type="checkbox"
        checked={read(setting)}
        onChange={(event) => adjust(setting.to(event.currentTarget.checked))}
      />
      {children}
    </label>
  );
}

export function Switch(props: {
  label: string;
  setting: Setting<string>;
  /** Titles by value. */
  choices: Record<string, string>;
}): ComponentChildren {
  const { label, setting, choices } = props;
  const { read, adjust } = useViewer();
  return (
    <span class="switch" role="group" aria-label={label}>
      {Object.entries(choices).map(([value, title]) => (
        <button
          key={value}
          aria-pressed={value === read(setting)}
          onClick={() => adjust(setting.to(value))}
        >
          {title}
        </button>
      ))}
    </span>
  );
}

/** Labels by colour. */
export function Legend({ entries }: { entries: Record<string, string> }): ComponentChildren {
  return (
    <span class="legend">
      {Object.entries(entries).map(([colour, label]) => (
        <span key={colour}>
          <Swatch colour={colour} />
          {label}
        </span>
      ))}
    </span>
  );
}

/** Amounts by colour, as one bar in which `whole` fills the width. */
export function StackedBar(props: {
  parts: Record<string, number>;
  whole: number;
  title?: string;
}): ComponentChildren {
  return (
    <span class="bar stacked" title={props.title}>
      {Object.entries(props.parts).map(([colour, amount]) => (
        <span
          key={colour}
          style={{ width: `${(100 * amount) / props.whole}%`, background: `var(--${colour})` }}
        />
      ))}
    </span>
  );
}

export interface Point {
  x: number;
  y: number;
}

/** Beside the pointer, on the side where the window has room. */
export function Tooltip(props: { at: Point; children: ComponentChildren }): ComponentChildren {
  const [gap, width] = [14, 380];
  const { x, y } = props.at;
  const across =
    x < innerWidth - width - gap ? { left: px(x + gap) } : { right: px(innerWidth - x + gap) };
  const down =
    y < innerHeight * 0.7
      ? { top: px(y + gap) }
      : { bottom: px(clamp(innerHeight - y + gap, 0, innerHeight)) };
  return (
    <div class="tooltip" role="tooltip" style={{ ...across, ...down, maxWidth: px(width) }}>
      {props.children}
    </div>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): ComponentChildren {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([term, value]) =>
          value && (
            <div key={term}>
              <dt>{term}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Figure(props: { label: string; value: string; note: string }): ComponentChildren {
  return (
    <div class="card figure" role="group" aria-label={props.label}>
      <h3>{props.label}</h3>
      <strong>{props.value}</strong>
      <span class="faint">{props.note}</span>
    </div>
  );
}
