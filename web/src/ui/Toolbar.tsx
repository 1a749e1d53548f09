/** Above a panel: what it is weighed by, what is filtered, and its search. */
import type { ComponentChildren } from "preact";
import { CPU, offeredMeasures } from "../analysis/measures";
import { fewSamples } from "../analysis/samples";
import { isJob } from "../data/mpi";
import { identityOf } from "../data/profile";
import { regionsOf } from "../data/regions";
import { coarseWarning, grainOf } from "../mpi/bounds";
import { describeRanks } from "../mpi/rank-list";
import { RankField } from "../mpi/RankField";
import type { Panel } from "../panels/panel";
import type { Setting } from "./address";
import * as format from "./format";
import { Icon } from "./Icon";
import { NO_FILTERS, settings, useViewer } from "./viewer";
import { Link } from "./names";

function MeasureSwitch(): ComponentChildren {
  const { profile, measure, go } = useViewer();
  const offered = offeredMeasures(profile, measure);
  return (
    <span class="switch" role="group" aria-label="Measure">
      {offered
        .filter((each) => !each.family)
        .map((each) => (
          <button
            key={each.id}
            class={each.lack(profile) ? "lacking" : ""}
            title={each.meaning}
            aria-pressed={each === measure}
            onClick={() => go(settings.measure.to(each.id))}
          >
            {each.title}
          </button>
        ))}
      {[...new Set(offered.flatMap(({ family }) => family ?? []))].map((family) => (
        <select
          key={family}
          class={measure.family === family ? "pressed" : ""}
          aria-label={family}
          value={measure.family === family ? measure.id : ""}
          onChange={(event) => go(settings.measure.to(event.currentTarget.value))}
        >
          <option value="" disabled>
            {family}
          </option>
          {offered
            .filter((each) => each.family === family)
            .map(({ id, title, meaning }) => (
              <option key={id} value={id} title={meaning}>
                {title}
              </option>
            ))}
        </select>
      ))}
    </span>
  );
}

function Chip(props: { setting: Pick<Setting<never[]>, "to">; text: string }): ComponentChildren {
  const { go } = useViewer();
  return (
    <button class="chip" title="Drop this filter" onClick={() => go(props.setting.to([]))}>
      <span>{props.text}</span>
      <Icon name="close" />
    </button>
  );
}

function Filters(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { range, threads, ranks, functions, modules, regions } = scope.filter;
  const named = (ids: number[], noun: string, nameOf: (id: number) => string): string =>
    ids.length === 1 ? nameOf(ids[0]) : format.counted(ids.length, noun);
  const ends = range.map((time) => format.moment(time, (range[1] - range[0]) / 100));
  // The programs that one thread ran, one after another, are one to the user.
  const lasts = new Map(threads.map((id) => [identityOf(profile, id), id]));
  const names = [...new Set(regions.map((id) => regionsOf(profile)[id].namesake))];
  const chips = [
    [range, settings.range, ends.join(" – ")],
    [
      threads,
      settings.threads,
      named([...lasts.values()], "thread", (id) => format.thread(profile, id)),
    ],
    [ranks, settings.ranks, describeRanks(ranks)],
    [
      functions,
      settings.functions,
      `through ${named(functions, "function", (id) => format.shortName(profile.names[id]))}`,
    ],
    [modules, settings.modules, `in ${named(modules, "module", (id) => profile.modules[id].name)}`],
    [
      regions,
      settings.regions,
      `within ${named(names, "region", (id) => regionsOf(profile)[id].name)}`,
    ],
  ] as const;
  const active = chips.filter(([ids]) => ids.length > 0);
  return (
    <span class="filters" role="group" aria-label="Filters">
      {active.map(([, setting, text]) => (
        <Chip key={setting.name} {...{ setting, text }} />
      ))}
      {active.length > 1 && <Link onClick={() => go(...NO_FILTERS)}>Clear all</Link>}
      {active.length === 0 && !profile.isTimeless && (
        <span class="faint hint">Whole run. Drag on the timeline or click a thread to filter.</span>
      )}
    </span>
  );
}

function FewSamples(): ComponentChildren {
  const { scope } = useViewer();
  const count = scope.isFiltered ? fewSamples(scope) : null;
  return (
    count !== null && (
      <span
        class="tag caution"
        title="CPU times and their shares are rough. Widen the filters, or record with a higher -F."
      >
        <Icon name="warning" /> {count ? `only ${format.counted(count, "sample")}` : "no samples"}
      </span>
    )
  );
}

function CoarseSamples(): ComponentChildren {
  const { scope } = useViewer();
  const [warning] = coarseWarning(scope, "samples", "samples");
  return (
    warning && (
      <span class="tag caution" title={warning}>
        <Icon name="warning" /> ends ± {format.time(grainOf(scope, "samples"))}
      </span>
    )
  );
}

function Search({ what }: { what: string }): ComponentChildren {
  const { read, adjust } = useViewer();
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search"
        placeholder={`Search ${what}`}
        spellcheck={false}
        value={read(settings.search)}
        onInput={(event) =>
          adjust(settings.search.to(event.currentTarget.value), settings.place.to([]))
        }
      />
      <kbd>/</kbd>
    </label>
  );
}

export function Toolbar({ panel }: { panel: Panel }): ComponentChildren {
  const { profile, measure } = useViewer();
  const restsOnSamples = panel.isMeasured ? measure === CPU : panel.showsCpuTime;
  return (
    <header class="toolbar">
      <h1>{panel.title}</h1>
      {panel.isMeasured && <MeasureSwitch />}
      {isJob(profile) && <RankField />}
      <Filters />
      {restsOnSamples && <FewSamples />}
      {restsOnSamples && <CoarseSamples />}
      {panel.searches && <Search what={panel.searches} />}
    </header>
  );
}
