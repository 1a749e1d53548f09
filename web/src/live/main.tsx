/** The live page of `dwell monitor`. */
import { type ComponentChildren, render } from "preact";
import { useState } from "preact/hooks";
import "../styles/index.css";
import { useAddress } from "../ui/address";
import { Figure, IconButton } from "../ui/controls";
import * as format from "../ui/format";
import { Warnings } from "../ui/messages";
import { useTheme } from "../ui/theme";
import { Matrix, RankMap } from "./charts";
import { Nodes, Now, StallCard } from "./lists";
import "./live.css";
import { askForPause, EVERYTHING, type State, useLiveState } from "./state";

const LOST =
  "`dwell monitor` does not answer, so this is the job as it was last seen. It may still be running, or have ended.";
const PAUSED = "Collection is paused. The job runs on, and its figures leave this time out.";

const shareOrDash = (share: number | null): string => (share === null ? "–" : format.share(share));

function Phase({ state, isLost }: { state: State; isLost: boolean }): ComponentChildren {
  const status = state.exit_status;
  if (state.phase !== "running")
    return <span class={`tag ${status ? "failure" : ""}`}>exit status {status}</span>;
  if (isLost) return <span class="tag failure">no answer</span>;
  if (state.stall?.verdict === "deadlock") return <span class="tag failure">deadlocked</span>;
  if (state.stall) return <span class="tag caution">stalled</span>;
  return state.is_paused ? <span class="tag caution">paused</span> : <span class="tag">live</span>;
}

function Ending({ state: { phase, result } }: { state: State }): ComponentChildren {
  return (
    <section class="card ending" role="status">
      <h2>The job has ended</h2>
      {phase === "merging" && <p>The nodes' results are being merged.</p>}
      {phase === "ended" && !result && <p>There is no result. The terminal says why.</p>}
      {result && (
        <p>
          To explore its result: <code>dwell view {result}</code>
        </p>
      )}
    </section>
  );
}

function Figures({ state }: { state: State }): ComponentChildren {
  const { size, recent_mpi_share: recent, busiest_rank } = state;
  return (
    <div class="figures">
      <Figure
        label="Elapsed"
        value={format.time(state.elapsed_ns)}
        note={`${format.counted(size, "rank")} on ${format.counted(state.nodes.count, "node")}`}
      />
      <Figure
        label="In MPI"
        value={shareOrDash(state.mpi_share)}
        note={recent === null ? "of all ranks' time" : `${format.share(recent)} just now`}
      />
      {size > 1 && busiest_rank >= 0 && (
        <Figure
          label="Least in MPI"
          value={`rank ${busiest_rank}`}
          note={`${shareOrDash(state.busiest_share)} of its time`}
        />
      )}
      <Figure label="Calls" value={format.briefCount(state.calls)} note="of all ranks" />
      <Figure
        label="Sent, with collectives"
        value={format.bytes(state.sent_bytes)}
        note={`${format.briefCount(state.sent_messages)} messages`}
      />
    </div>
  );
}

function Live(): ComponentChildren {
  const [theme, toggleTheme] = useTheme(useAddress());
  const [focus, setFocus] = useState(EVERYTHING);
  const [state, isLost] = useLiveState(focus);
  if (!state) return <p class="splash">{isLost ? "The front end does not answer." : "Asking…"}</p>;
  const isRunning = state.phase === "running" && !isLost;
  const onFocus = isRunning ? setFocus : undefined;
  const notes = [...(isLost ? [LOST] : []), ...(isRunning && state.is_paused ? [PAUSED] : [])];
  document.title = `${state.stall && isRunning ? "Stalled: " : ""}${state.command} · Dwell`;
  return (
    <>
      <header class="masthead">
        <span class="brand">Dwell</span>
        <code class="command" title={state.command}>
          {state.command}
        </code>
        <Phase state={state} isLost={isLost} />
        <span class="spacer" />
        {isRunning && (
          <button class="button" onClick={() => askForPause(!state.is_paused)}>
            {state.is_paused ? "Resume collection" : "Pause collection"}
          </button>
        )}
        <IconButton
          icon="theme"
          label={theme === "dark" ? "Light theme" : "Dark theme"}
          onClick={toggleTheme}
        />
      </header>
      <main class="summary">
        {state.phase !== "running" && <Ending state={state} />}
        <Warnings texts={[...notes, ...state.warnings]} />
        {state.stall && <StallCard stall={state.stall} />}
        {state.size === 0 ? (
          <p class="card faint">No rank is through MPI_Init yet.</p>
        ) : (
          <>
            <Figures state={state} />
            <RankMap {...{ state, theme, onFocus }} />
            <div class="pair">
              <Now state={state} />
              <Matrix {...{ state, theme, onFocus }} />
            </div>
            <Nodes state={state} />
          </>
        )}
      </main>
    </>
  );
}

const home = document.getElementById("live");
home?.replaceChildren();
if (home) render(<Live />, home);
