/** Functions, lines and threads, as they are shown everywhere. */
import type { ComponentChildren } from "preact";
import { cached } from "../data/cached";
import type { Place, Profile } from "../data/profile";
import * as format from "./format";
import { settings, toSource, toView, useViewer } from "./viewer";

/** Each has a colour in the style sheet. */
export const CODE_KINDS = {
  program: "Program",
  library: "Library",
  runtime: "Runtime",
  kernel: "Kernel",
  unknown: "Not seen",
};
export type CodeKind = keyof typeof CODE_KINDS;

export const codeKinds = cached((profile: Profile): CodeKind[] => {
  const kinds = profile.names.map((_, fn): CodeKind => {
    const { name, names, isKernel } = profile.moduleOf(fn);
    if (isKernel) return "kernel";
    if (names === null) return "unknown";
    return /\.so(\.|$)/.test(name) ? "library" : "program";
  });
  profile.frames.fn.forEach((fn, frame) => {
    if (profile.frames.library[frame] && kinds[fn] !== "kernel") kinds[fn] = "runtime";
  });
  return kinds;
});

export function Swatch({ colour }: { colour: string }): ComponentChildren {
  return <span class="swatch" style={{ background: `var(--${colour})` }} />;
}

/** Where room is short, the scopes give way before the name itself. */
export function FunctionName({ fn }: { fn: number }): ComponentChildren {
  const { profile } = useViewer();
  const [scopes, name] = format.splitScopes(format.shortName(profile.names[fn]));
  return (
    <span class="function" title={profile.signatures[fn] ?? profile.names[fn]}>
      <Swatch colour={codeKinds(profile)[fn]} />
      {scopes && <span class="scopes">{scopes}</span>}
      <span>{name}</span>
    </span>
  );
}

interface LinkProps {
  onClick: () => void;
  title?: string;
  /** In a table, where the row itself takes the keys. */
  isInRow?: boolean;
  children: ComponentChildren;
}

export function Link({ onClick, title, isInRow, children }: LinkProps): ComponentChildren {
  const follow = (event: Event): void => {
    event.stopPropagation();
    onClick();
  };
  return (
    <button class="link" title={title} tabIndex={isInRow ? -1 : 0} onClick={follow}>
      {children}
    </button>
  );
}

/** Where room is short, the file's name gives way before the line's number. */
export function PlaceName({ place }: { place: Place }): ComponentChildren {
  const { profile } = useViewer();
  return (
    <span class="place">
      <span>{format.baseName(profile.files[place.file].path)}</span>
      {place.line > 0 && `:${place.line}`}
    </span>
  );
}

export function PlaceLink({ place }: { place: Place }): ComponentChildren {
  const { profile, go } = useViewer();
  return (
    place.file > 0 && (
      <Link isInRow title={profile.files[place.file].path} onClick={() => go(...toSource(place))}>
        <PlaceName place={place} />
      </Link>
    )
  );
}

export function ThreadLinks({ threads }: { threads: number[] }): ComponentChildren {
  const { profile, go } = useViewer();
  const most = 4;
  return (
    <span class="thread-links">
      {threads.slice(0, most).map((id) => (
        <Link
          key={id}
          title="See what this thread did"
          onClick={() =>
            go(
              ...toView("flame"),
              settings.threads.to([id]),
              settings.lane.to([]),
              settings.measure.to("wall"),
            )
          }
        >
          {format.thread(profile, id)}
        </Link>
      ))}
      {threads.length > most && <span class="faint">and {threads.length - most} more</span>}
    </span>
  );
}
