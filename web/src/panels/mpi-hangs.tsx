/** Who was waiting for whom when a job was stopped. */
import type { ComponentChildren } from "preact";
import { cached } from "../data/cached";
import { callAt, mpiSitesOf, NEVER_RETURNED, rankAt, stepsOf } from "../data/mpi";
import type { Place, Profile } from "../data/profile";
import { MPI_PANEL, SiteStack } from "../mpi/parts";
import { keepsRank, parseRanks } from "../mpi/rank-list";
import { column } from "../ui/columns";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { Footnote, Warnings } from "../ui/messages";
import { Link } from "../ui/names";
import { Table } from "../ui/Table";
import { settings, toSource, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

/** Ranks in the same plight at the same place. */
interface Story {
  is_cause: boolean;
  ranks: string;
  ranks_in_brief: string;
  rank_count: number;
  state: string;
  call: string | null;
  waits_for: string | null;
  wait_ns: number | null;
  /** "main > exchange (ring.c:41)" */
  stack: string | null;
}

const storiesOf = (profile: Profile): Story[] =>
  profile.reports["mpi-hangs"].rows as unknown as Story[];

const openSites = cached((profile: Profile): Uint32Array => {
  const { site, calls } = stepsOf(profile);
  return site.filter((_, step) => calls[step] === NEVER_RETURNED);
});

const placeAt = (profile: Profile, site: number): Place =>
  profile.placeOf(mpiSitesOf(profile).frame[site]);

/** Where one of its ranks is stuck; undefined if they are in no call. */
function siteOf(profile: Profile, { ranks, call, stack }: Story): number | undefined {
  const list = parseRanks(ranks) ?? [];
  return openSites(profile).find(
    (site) =>
      callAt(profile, site) === call &&
      keepsRank(list, rankAt(profile, site).number) &&
      (stack ?? "").includes(format.place(profile, placeAt(profile, site))),
  );
}

function Detail({ story }: { story: Story }): ComponentChildren {
  const { profile, go } = useViewer();
  const site = siteOf(profile, story);
  const showCode = (): void =>
    go(
      ...toView("flame"),
      settings.ranks.to(parseRanks(story.ranks) ?? []),
      settings.threads.to([]),
    );
  return (
    <aside class="detail" aria-label="Stack">
      <header>
        <h3 class="name">
          <Link title="See what they did" onClick={showCode}>
            {story.rank_count === 1 ? "rank" : "ranks"} {story.ranks_in_brief}
          </Link>
          : {story.state}
        </h3>
        <Facts
          facts={{
            In: story.call,
            "Waits for": story.waits_for,
            Waited: story.wait_ns !== null && format.time(story.wait_ns),
            Stack: site === undefined && story.stack,
          }}
        />
      </header>
      {site !== undefined && <SiteStack title="Called from" site={site} />}
    </aside>
  );
}

function Body(): ComponentChildren {
  const { profile, go } = useViewer();
  const stories = storiesOf(profile);
  const open = (story: Story): void => {
    const site = siteOf(profile, story);
    if (site !== undefined) go(...toSource(placeAt(profile, site)));
  };
  return (
    <>
      <Warnings texts={profile.warningsOf("mpi-hangs")} />
      <Table<Story>
        label="Hangs"
        rows={stories}
        columns={[
          column("is_cause", "", "flag", (row) => row.is_cause, {
            show: (row) => row.is_cause && <span class="tag failure">cause</span>,
            width: "76px",
          }),
          column("ranks_in_brief", "Ranks", "text", (row) => row.ranks_in_brief),
          column("state", "State", "text", (row) => row.state, { width: "104px" }),
          column("call", "In", "text", (row) => row.call),
          column("waits_for", "Waits for", "text", (row) => row.waits_for),
          column("wait_ns", "Waited", "time", (row) => row.wait_ns, { width: "72px" }),
          column("stack", "At", "text", (row) => row.stack, {
            show: (row) => row.stack?.split(" > ").at(-1),
            width: "minmax(140px, 2.6fr)",
          }),
        ]}
        keyOf={(row) => stories.indexOf(row)}
        onOpen={open}
        nothing="No rank was stuck"
        detail={(story) => <Detail story={story} />}
      />
      <Footnote>
        The job as it was last seen, with the causes first. The filters do not apply to it.
      </Footnote>
    </>
  );
}

export const mpiHangsPanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-hangs",
  title: "Hangs",
  icon: "warning",
  views: ["mpi-hangs"],
  readsReports: true,
  searches: "ranks",
  isOffered: (profile) => storiesOf(profile).length > 0,
  Body,
};
