/** The top of the page, and the list of panels down its side. */
import { type ComponentChildren, Fragment } from "preact";
import type { Summary } from "../data/report";
import type { Panel } from "../panels/panel";
import { Brand } from "./Brand";
import { IconButton } from "./controls";
import * as format from "./format";
import { Icon } from "./Icon";
import { settings, toView, useViewer } from "./viewer";

function Outcome({ summary }: { summary: Summary }): ComponentChildren {
  const { finished, attached, exit_signal, exit_status, scope } = summary;
  if (!finished) return <span class="tag caution">unfinished</span>;
  if (summary.imported_format) return <span class="tag">imported</span>;
  if (exit_signal) return <span class="tag failure">ended by signal {exit_signal}</span>;
  if (exit_status === null && scope) return null;
  if (exit_status === null) return <span class="tag">{attached ? "attached" : "ran on"}</span>;
  return <span class={`tag ${exit_status ? "failure" : ""}`}>exit status {exit_status}</span>;
}

export function Masthead(props: { onTheme: () => void; onHelp: () => void }): ComponentChildren {
  const { profile, theme, go } = useViewer();
  const { summary } = profile;
  const { warnings } = profile.reports.summary;
  return (
    <header class="masthead">
      <Brand />
      <code class="command" title={summary.command ?? ""}>
        {summary.command}
      </code>
      <Outcome summary={summary} />
      <span class="spacer" />
      {warnings.length > 0 && (
        <button
          class="tag caution"
          title={warnings.join("\n\n")}
          onClick={() => go(...toView(""), settings.row.to("warnings"))}
        >
          <Icon name="warning" /> {format.counted(warnings.length, "warning")}
        </button>
      )}
      <IconButton
        icon="theme"
        label={theme === "dark" ? "Light theme" : "Dark theme"}
        onClick={props.onTheme}
      />
      <IconButton icon="keys" label="Keys (?)" onClick={props.onHelp} />
    </header>
  );
}

export function SideBar({ current }: { current: Panel }): ComponentChildren {
  const { profile, panels, go } = useViewer();
  return (
    <nav class="side-bar" aria-label="Panels">
      {panels.map((panel, i) => (
        <Fragment key={panel.id}>
          {i > 0 && panel.group !== panels[i - 1].group && <h2>{panel.group}</h2>}
          <button
            class={panel.lack?.(profile) ? "lacking" : ""}
            title={i < 9 ? `${panel.title} (${i + 1})` : panel.title}
            aria-label={panel.title}
            aria-current={panel === current ? "page" : undefined}
            onClick={() => go(...toView(panel.id))}
          >
            <Icon name={panel.icon} />
            <span>{panel.title}</span>
          </button>
        </Fragment>
      ))}
    </nav>
  );
}
