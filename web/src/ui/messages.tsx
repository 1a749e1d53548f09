/** Sentences for the user: warnings, notes, and what stands where there is nothing to show. */
import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";
import { NO_FILTERS, settings, useViewer } from "./viewer";

/** Dwell's messages have their commands in backticks. */
export function Prose({ text }: { text: string }): ComponentChildren {
  const parts = text.split(/`([^`]+)`/);
  return parts.map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part));
}

export function Warnings({ texts }: { texts: string[] }): ComponentChildren {
  return texts.map((text) => (
    <p key={text} class="warning" role="note">
      <Icon name="warning" />
      <span>
        <Prose text={text} />
      </span>
    </p>
  ));
}

export const WHOLE_RUN = "This table is about the whole run: the filters do not apply to it.";

export function WholeRunTag(): ComponentChildren {
  return useViewer().scope.isFiltered && <span class="tag">whole run</span>;
}

export function Footnote({ children }: { children: ComponentChildren }): ComponentChildren {
  return <p class="footnote">{children}</p>;
}

interface EmptyProps {
  icon: IconName;
  title: string;
  text?: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, text, children }: EmptyProps): ComponentChildren {
  return (
    <div class="empty" role="status">
      <Icon name={icon} />
      <h3>{title}</h3>
      {text && (
        <p>
          <Prose text={text} />
        </p>
      )}
      {children}
    </div>
  );
}

/** Blames the search or the filters where they may be the cause, and offers to drop them. */
export function NoRows({ text }: { text: string }): ComponentChildren {
  const { scope, read, go } = useViewer();
  const search = read(settings.search).trim();
  if (search)
    return (
      <Empty icon="search" title={`Nothing matches “${search}”`}>
        <button class="button" onClick={() => go(settings.search.to(""))}>
          Clear the search
        </button>
      </Empty>
    );
  if (!scope.isFiltered) return <Empty icon="nothing" title={`${text} in this run`} />;
  return (
    <Empty icon="filter" title={`${text} within the filters`}>
      <button class="button" onClick={() => go(...NO_FILTERS)}>
        Show the whole run
      </button>
    </Empty>
  );
}
