import type { ComponentType } from "preact";
import type { Profile } from "../data/profile";
import type { IconName } from "../ui/Icon";

/** One entry of the side bar. A new one is a file in this folder and a line in index.ts. */
export interface Panel {
  /** Its name in the address. */
  id: string;
  title: string;
  group: string;
  icon: IconName;
  /** The views of `dwell report` that it stands for. Findings lead here by these names. */
  views: string[];
  /** Whether it shows those views' own rows, rather than working them out. */
  readsReports?: boolean;
  /** Whether the switch between measures applies. */
  isMeasured?: boolean;
  /** Whether it rests on samples, though it has no such switch. */
  showsCpuTime?: boolean;
  /** What its search looks through; without this it has none. */
  searches?: string;
  /** Why the result has nothing for it, and the way out; null if it has. */
  lack?: (profile: Profile) => string | null;
  /** False keeps it out of the side bar. */
  isOffered?: (profile: Profile) => boolean;
  Body: ComponentType;
  /** What it adds to the summary. */
  Card?: ComponentType;
  /** Likewise, above the general figures. */
  LeadCard?: ComponentType;
  /** Likewise, below the top functions: cards that share their rows with other panels'. */
  LateCard?: ComponentType;
}
