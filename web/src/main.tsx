import { render } from "preact";
import { workAhead } from "./analysis/ahead";
import { Archive } from "./data/archive";
import { openingOf } from "./data/opening";
import { Profile } from "./data/profile";
import "./styles/index.css";
import { applied } from "./ui/address";
import { App } from "./ui/App";
import { settings } from "./ui/viewer";

/** The command line's filters apply unless the address has a state of its own. */
function applyOpening(profile: Profile): void {
  const opening = openingOf(profile);
  const isWeighed = opening.measure !== "cpu";
  const query = applied("", [
    settings.view.to(isWeighed ? "flame" : ""),
    settings.measure.to(isWeighed ? opening.measure : ""),
    settings.range.to(opening.range),
    settings.threads.to(opening.threads),
    settings.ranks.to(opening.ranks),
    settings.functions.to(opening.functions),
    settings.modules.to(opening.modules),
    settings.regions.to(opening.regions),
  ]);
  if (query && !location.href.includes("#")) history.replaceState(null, "", `#${query}`);
}

async function start(home: HTMLElement, data: HTMLElement): Promise<void> {
  try {
    const members = data.textContent.split("\n");
    const profile = new Profile(await Archive.open(members.slice(0, 2)), members.slice(2));
    data.remove();
    applyOpening(profile);
    document.title = `${profile.summary.command ?? "Profile"} · Dwell`;
    home.replaceChildren();
    render(<App profile={profile} />, home);
    void workAhead(profile);
  } catch (fault) {
    const text = `This page cannot be opened (${String(fault)}). It may have been changed on its way here, or the browser may be older than 2023.`;
    home.replaceChildren(
      Object.assign(document.createElement("p"), { className: "splash", textContent: text }),
    );
  }
}

const [home, data] = ["app", "data"].map((id) => document.getElementById(id));
if (home && data) void start(home, data);
