/** Searching is for a part of the text, in any case. */
import { cached } from "../data/cached";
import type { Profile } from "../data/profile";

export function matcher(search: string): (text: string) => boolean {
  const wanted = search.trim().toLowerCase();
  return (text) => text.toLowerCase().includes(wanted);
}

const searchable = cached((profile: Profile) =>
  profile.names.map((name, fn) => `${name}\n${profile.moduleOf(fn).name}`),
);

/** By function, 1 if its name or its module's has the text. Null if there is nothing to look for. */
export function findFunctions(profile: Profile, search: string): Uint8Array | null {
  if (!search.trim()) return null;
  const matches = matcher(search);
  return Uint8Array.from(searchable(profile), (text, fn) => Number(fn > 0 && matches(text)));
}
