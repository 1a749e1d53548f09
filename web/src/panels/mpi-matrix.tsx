/** Who sent how much to whom. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Unit } from "../analysis/measures";
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { ranksInOrder, ranksOf } from "../data/mpi";
import type { Profile } from "../data/profile";
import type { Block, Cells, Stretch } from "../heat/blocks";
import { HeatMap } from "../heat/HeatMap";
import { leftOutWarning } from "../mpi/bounds";
import { MPI_PANEL, JobWarnings } from "../mpi/parts";
import { describeRanks, listRanks } from "../mpi/rank-list";
import { sumOf } from "../mpi/rank-time";
import { flowsAreOfSteps, flowWarnings, visitFlows } from "../mpi/traffic";
import { textSetting } from "../ui/address";
import { amountWithShare, type Column, column } from "../ui/columns";
import { Facts, Switch } from "../ui/controls";
import * as format from "../ui/format";
import { useViewport } from "../ui/hooks";
import { Footnote, NoRows } from "../ui/messages";
import { Table } from "../ui/Table";
import { settings, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const weighing = textSetting("by");
/** What the map's heading, labels and key take of its height. */
const FRAME_HEIGHT = 108;
const LEAST_SIDE = 140;
const OTHER = { bytes: "messages", messages: "bytes" } as const;

/** By ranks' numbers, of which -1 is in another job. */
interface Pair {
  from: number;
  to: number;
  messages: number;
  bytes: number;
}

const keyOf = ({ from, to }: Pick<Pair, "from" | "to">): string => `${from}>${to}`;

type Weight = keyof typeof OTHER;

function sumPairs(scope: Scope, by: Weight): Pair[] {
  const ranks = ranksOf(scope.profile);
  const pairs: Pair[] = [];
  // A map for each sender, since one of a million pairs is several times as slow.
  const bySender = new Map<number, Map<number, Pair>>();
  visitFlows(scope, (rank, peer, isGet, messages, bytes) => {
    const from = isGet ? peer : ranks[rank].number;
    const to = isGet ? ranks[rank].number : peer;
    let sent = bySender.get(from);
    if (!sent) bySender.set(from, (sent = new Map<number, Pair>()));
    let pair = sent.get(to);
    if (!pair) {
      sent.set(to, (pair = { from, to, messages: 0, bytes: 0 }));
      pairs.push(pair);
    }
    pair.messages += messages;
    pair.bytes += bytes;
  });
  return pairs.sort((a, b) => b[by] - a[by]);
}

/** By weight, those of all ranks in the whole run, which most changes of filter come back to. */
const allPairs = cached<Profile, Partial<Record<Weight, Pair[]>>>(() => ({}));

function keptPairs(scope: Scope, by: Weight): Pair[] {
  if (scope.filtersThreads || flowsAreOfSteps(scope)) return sumPairs(scope, by);
  return (allPairs(scope.profile)[by] ??= sumPairs(scope, by));
}

const sizeOf = cached((profile: Profile): number =>
  ranksInOrder(profile).reduce((most, { size, number }) => Math.max(most, size, number + 1), 1),
);

const isWithin = (number: number, [from, to]: Stretch): boolean => from <= number && number < to;

function Matrix({ pairs, by }: { pairs: Pair[]; by: Weight }): ComponentChildren {
  const { profile, theme, read, adjust } = useViewer();
  const [ref, viewport] = useViewport();
  const cells = useMemo(
    (): Cells => ({
      rows: sizeOf(profile),
      columns: sizeOf(profile),
      // The other figure comes along as the whole, which this scale does not use.
      visit: (add) => pairs.forEach((pair) => add(pair.from, pair.to, pair[by], pair[OTHER[by]])),
    }),
    [pairs],
  );
  const named = ([from, to]: Stretch): string => describeRanks([[from, to - 1]]);
  const describe = ({ rows, columns, amount, whole }: Block): ComponentChildren => {
    const [bytes, messages] = by === "bytes" ? [amount, whole] : [whole, amount];
    return (
      <>
        <strong class="name">
          {named(rows)} → {named(columns)}
        </strong>
        <Facts
          facts={{
            Messages: messages ? format.count(messages) : "none",
            Bytes: messages > 0 && `${format.bytes(bytes)}, ${format.bytes(bytes / messages)} each`,
          }}
        />
      </>
    );
  };
  const onChoose = ({ rows, columns }: Block): void => {
    const heaviest = pairs.find(({ from, to }) => isWithin(from, rows) && isWithin(to, columns));
    if (heaviest) adjust(settings.row.to(keyOf(heaviest)));
  };
  const [from, to] = read(settings.row).split(">").map(Number);
  const spell = by === "bytes" ? format.bytes : format.briefCount;
  return (
    <div ref={ref} class="matrix">
      <header>
        <Switch
          label="Weigh by"
          setting={weighing}
          choices={{ "": "Bytes", messages: "Messages" }}
        />
        <span class="faint cut">From the rank on the left to the one above</span>
      </header>
      <HeatMap
        label="Communication matrix"
        scale="amount"
        isSquare
        height={Math.max(viewport.height - FRAME_HEIGHT, LEAST_SIDE)}
        rows={{ label: String }}
        columns={{ label: String }}
        legend={(least, most) => [spell(least), spell(most)]}
        chosen={{ rows: [from, from + 1], columns: [to, to + 1] }}
        {...{ cells, describe, onChoose, theme }}
      />
    </div>
  );
}

function Body(): ComponentChildren {
  const { scope, read, go } = useViewer();
  const by = read(weighing) === "messages" ? "messages" : "bytes";
  const pairs = useMemo(() => keptPairs(scope, by), [scope, by]);
  const whole = useMemo(() => sumOf(pairs, (pair) => pair[by]), [pairs]);
  const end = (name: "from" | "to", heading: string): Column<Pair> =>
    column(name, heading, "id", (pair) => (pair[name] < 0 ? null : pair[name]), {
      width: "64px",
    });
  const amount = (name: typeof by, heading: string, unit: Unit): Column<Pair> =>
    name === by
      ? {
          ...amountWithShare(name, heading, unit, (pair: Pair) => pair[name], whole),
          width: "minmax(196px, 1fr)",
        }
      : column(name, heading, unit, (pair) => pair[name]);
  return (
    <>
      <JobWarnings
        texts={[
          ...flowWarnings(scope),
          ...leftOutWarning(scope, "mpiPairs", "pairs of ranks that sent the fewest bytes"),
        ]}
      />
      {pairs.length === 0 ? (
        <NoRows text="No rank sent to another" />
      ) : (
        <div class="split">
          <Matrix {...{ pairs, by }} />
          <Table<Pair>
            label="Pairs"
            rows={pairs}
            columns={[
              end("from", "From"),
              end("to", "To"),
              amount("messages", "Messages", "count"),
              amount("bytes", "Bytes", "bytes"),
            ]}
            keyOf={keyOf}
            onOpen={({ from, to }) =>
              go(settings.ranks.to(listRanks([from, to].filter((end) => end >= 0))))
            }
            nothing="No pair"
          />
        </div>
      )}
      <Footnote>
        Point-to-point and one-sided transfers, in the ranks of MPI_COMM_WORLD. Collectives are
        under MPI calls. The colours are logarithmic. The filters choose among the ranks that began
        a transfer.
      </Footnote>
    </>
  );
}

export const mpiMatrixPanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-matrix",
  title: "Matrix",
  icon: "matrix",
  views: ["mpi-matrix"],
  Body,
};
