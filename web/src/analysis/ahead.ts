/** What the first filter needs and the first view does not, done while the page is idle. */
import { endOf, SAMPLE_COLUMNS } from "../data/events";
import type { Profile } from "../data/profile";
import { cpuByStack, cpuByThread } from "./samples";
import { Scope } from "./scope";

/** So that the engine has compiled its loops. */
function rehearseFilter(profile: Profile): void {
  const range = [endOf(profile) / 3, endOf(profile)];
  const filter = { range, threads: [1], ranks: [], functions: [], modules: [], regions: [] };
  const scope = new Scope(profile, filter);
  cpuByThread(scope);
  cpuByStack(scope);
}

/** In steps, each too short to be felt. */
export async function workAhead(profile: Profile): Promise<void> {
  const whenIdle = "requestIdleCallback" in globalThis ? requestIdleCallback : setTimeout;
  for (const step of [...Object.values(SAMPLE_COLUMNS), rehearseFilter]) {
    await new Promise((resume) => whenIdle(resume));
    step(profile);
  }
}
