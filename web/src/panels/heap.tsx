/** Who allocated, who leaked, and in which sizes. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import {
  groupSites,
  hasHeap,
  HEAP_MEASURES,
  heapByFunction,
  type HeapGroup,
  heapLeaks,
  heapSitesOf,
  heapSizesOf,
  type HeapSum,
  heapTotal,
  heapWarnings,
  heapIsSampled,
  lackOfHeap,
  stackKeyOf,
} from "../analysis/heap";
import type { Place, Profile } from "../data/profile";
import { BarChart, byPowerOfTwo } from "../ui/BarChart";
import { amountWithShare, type Column, column, functionColumn, placeColumn } from "../ui/columns";
import { Facts, Figure } from "../ui/controls";
import * as format from "../ui/format";
import { Icon } from "../ui/Icon";
import { Footnote, Prose, Warnings } from "../ui/messages";
import { Link } from "../ui/names";
import { Stack } from "../ui/Stack";
import { Table } from "../ui/Table";
import { settings, toSource, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MOST_STACKS = 10;

type Weight = keyof typeof HEAP_MEASURES;
const WEIGHTS = Object.keys(HEAP_MEASURES) as Weight[];
const COLUMN_NAMES = {
  peak: "peak_bytes",
  allocated: "allocated_bytes",
  allocations: "allocations",
  shortLived: "short_lived",
  leaked: "leaked_bytes",
};

const placeOf = (profile: Profile, { sites }: HeapGroup): Place =>
  profile.placeOf(heapSitesOf(profile).frame[sites[0]]);

function weightColumn(weight: Weight): Column<HeapGroup> {
  const { title, unit, meaning } = HEAP_MEASURES[weight];
  return column(COLUMN_NAMES[weight], title, unit, (group: HeapGroup) => group[weight], {
    hint: meaning,
    width: "94px",
  });
}

function describe(sum: HeapSum, weight: Weight): string {
  const { unit, title } = HEAP_MEASURES[weight];
  const calls = format.counted(sum.allocations, "allocation");
  return weight === "allocations"
    ? `${calls} of ${format.bytes(sum.allocated)} in all`
    : `${format[unit](sum[weight])} ${title.toLowerCase()} · ${calls}`;
}

function SiteStack(props: { title: string; group: HeapGroup; weight: Weight }): ComponentChildren {
  const { stack, frame, isMapping } = heapSitesOf(useViewer().profile);
  const [site] = props.group.sites;
  return (
    <Stack
      key={site}
      title={isMapping[site] ? `${props.title} · by mmap` : props.title}
      stack={stack[site]}
      ownFrame={frame[site]}
      alongWith={[settings.measure.to(HEAP_MEASURES[props.weight].id)]}
    />
  );
}

function FunctionStacks({ group }: { group: HeapGroup }): ComponentChildren {
  const { profile } = useViewer();
  const [chosen, choose] = useState<Weight>();
  const weight = chosen ?? (group.peak > 0 ? "peak" : "allocated");
  const stacks = useMemo(
    () => groupSites(profile, group.sites, stackKeyOf(profile), (amount) => amount(weight)),
    [group, weight],
  );
  return (
    <aside class="detail" aria-label="Stacks">
      <header>
        <h3 class="name">{format.shortName(profile.names[placeOf(profile, group).fn])}</h3>
        <label class="faint">
          {stacks.length > MOST_STACKS && `${MOST_STACKS} of `}
          {format.counted(stacks.length, "stack")}, by{" "}
          <select value={weight} onChange={(event) => choose(event.currentTarget.value as Weight)}>
            {WEIGHTS.map((each) => (
              <option key={each} value={each}>
                {HEAP_MEASURES[each].noun}
              </option>
            ))}
          </select>
        </label>
      </header>
      {stacks.slice(0, MOST_STACKS).map((stack) => (
        <SiteStack key={stack.key} title={describe(stack, weight)} group={stack} weight={weight} />
      ))}
    </aside>
  );
}

function Allocators(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { title, unit, meaning, id } = HEAP_MEASURES.peak;
  const remarks = profile.archive.value("heapPeakRemarks") as string[];
  return (
    <>
      <Warnings texts={heapWarnings(scope)} />
      <Table<HeapGroup>
        label="Allocations"
        rows={heapByFunction(scope)}
        columns={[
          {
            ...functionColumn(profile, (group) => placeOf(profile, group).fn),
            width: "minmax(130px, 1fr)",
          },
          amountWithShare(
            "peak_bytes",
            title,
            unit,
            (group) => group.peak,
            heapTotal(scope).peak,
            meaning,
          ),
          ...WEIGHTS.slice(1).map(weightColumn),
        ]}
        keyOf={(group) => group.key}
        onOpen={(group) =>
          go(
            ...toSource(placeOf(profile, group)),
            settings.measure.to(group.peak ? id : HEAP_MEASURES.allocated.id),
          )
        }
        nothing="No allocations"
        detail={(group) => <FunctionStacks group={group} />}
      />
      <Footnote>
        By the innermost function outside the allocator and the runtime.{" "}
        <Prose text={remarks.join(" ")} /> Flame graph:{" "}
        {Object.values(HEAP_MEASURES).map((measure, i) => (
          <span key={measure.id}>
            {i > 0 && " · "}
            <Link onClick={() => go(...toView("flame"), settings.measure.to(measure.id))}>
              {measure.title.toLowerCase()}
            </Link>
          </span>
        ))}
      </Footnote>
    </>
  );
}

function Leaks(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { leaked, heldBlocks } = heapTotal(scope);
  const held = column("held_bytes", "Held", "bytes", (group: HeapGroup) => group.held, {
    hint: "By a process that was killed, or still ran",
  });
  const ofBlocks = (bytes: number, blocks: number): string | false =>
    blocks > 0 && `${format.bytes(bytes)} in ${format.counted(blocks, "block")}`;
  return (
    <>
      <Warnings texts={heapWarnings(scope)} />
      <Table<HeapGroup>
        label="Leaks"
        rows={heapLeaks(scope)}
        columns={[
          functionColumn(profile, (group) => placeOf(profile, group).fn),
          placeColumn(profile, (group) => placeOf(profile, group)),
          amountWithShare("leaked_bytes", "Leaked", "bytes", (group) => group.leaked, leaked),
          column("leaked_blocks", "Blocks", "count", (group) => group.leakedBlocks),
          ...(heldBlocks > 0 ? [held] : []),
        ]}
        keyOf={(group) => group.key}
        onOpen={(group) =>
          go(...toSource(placeOf(profile, group)), settings.measure.to(HEAP_MEASURES.leaked.id))
        }
        nothing="Nothing leaked"
        detail={(group) => (
          <aside class="detail" aria-label="Stacks">
            <header>
              <Facts
                facts={{
                  Leaked: ofBlocks(group.leaked, group.leakedBlocks),
                  Held: ofBlocks(group.held, group.heldBlocks),
                  "Out of": ofBlocks(group.allocated, group.allocations),
                }}
              />
            </header>
            <SiteStack title="Allocated in" group={group} weight="leaked" />
          </aside>
        )}
      />
      <Footnote>
        What was never freed, by stack. Blocks that the C and C++ runtimes keep for themselves are
        left out.
      </Footnote>
    </>
  );
}

function SizeChart(props: { title: string; amount: "allocations" | "bytes" }): ComponentChildren {
  const { profile, scope } = useViewer();
  const sizes = heapSizesOf(profile);
  const rows = [...sizes.process.keys()].filter((i) => scope.admitsProcess(sizes.process[i]));
  const bars = byPowerOfTwo(rows.map((i) => [sizes.from[i], sizes[props.amount][i]])).map(
    ({ from, to, amount }) => ({
      label: format.bytes(from).replace(/\.0+ /, " "),
      description: `${format.bytes(from)} to under ${format.bytes(to)}: ${props.amount === "bytes" ? format.bytes(amount) : format.counted(amount, "allocation")}`,
      parts: { heap: amount },
    }),
  );
  return (
    <figure class="histogram wide" aria-label={props.title}>
      <h3>{props.title}</h3>
      <BarChart bars={bars} />
    </figure>
  );
}

function Sizes(): ComponentChildren {
  const { scope } = useViewer();
  const stackless =
    "Sizes are recorded without stacks, so a filter on code does not apply to them.";
  return (
    <>
      <Warnings texts={[...heapWarnings(scope), ...(scope.filtersCode ? [stackless] : [])]} />
      <div class="split">
        <SizeChart title="Allocations by size" amount="allocations" />
        <SizeChart title="Bytes allocated by size" amount="bytes" />
      </div>
      <Footnote>Sizes are those asked for. Each bar is from its size up to twice that.</Footnote>
    </>
  );
}

function Card(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const total = heapTotal(scope);
  const [largest] = heapByFunction(scope);
  const about = heapIsSampled(profile) ? "≈ " : "";
  return (
    total.allocations > 0 && (
      <div class="figures" role="region" aria-label="Heap">
        <Figure
          label="Heap at its peak"
          value={about + format.bytes(total.peak)}
          note={`most in ${format.shortName(profile.names[placeOf(profile, largest).fn])}`}
        />
        <Figure
          label="Allocated"
          value={about + format.bytes(total.allocated)}
          note={format.counted(total.allocations, "allocation")}
        />
        <Figure
          label="Short-lived"
          value={about + format.share(total.shortLived / total.allocations)}
          note="of the allocations"
        />
        <Figure
          label="Leaked"
          value={about + format.bytes(total.leaked)}
          note={
            total.held > 0
              ? `and ${format.bytes(total.held)} still held`
              : format.counted(total.leakedBlocks, "block")
          }
        />
        <div class="card figure">
          <h3>{scope.isFiltered ? "Over whole processes' lives" : "Who allocates it?"}</h3>
          <button class="button" onClick={() => go(...toView("heap"))}>
            See the allocations <Icon name="chevron" />
          </button>
        </div>
      </div>
    )
  );
}

const common = { group: "Heap", lack: lackOfHeap, isOffered: hasHeap } as const;

export const heapPanels: Panel[] = [
  {
    ...common,
    id: "heap",
    title: "Allocations",
    icon: "heap",
    views: ["heap", "heap-stacks", "heap-timeline"],
    searches: "functions",
    Body: Allocators,
    Card,
  },
  {
    ...common,
    id: "leaks",
    title: "Leaks",
    icon: "leak",
    views: ["leaks"],
    searches: "leaks",
    Body: Leaks,
  },
  {
    ...common,
    id: "heap-sizes",
    title: "Sizes",
    icon: "histogram",
    views: ["heap-sizes"],
    Body: Sizes,
  },
];
