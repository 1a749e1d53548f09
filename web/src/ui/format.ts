/** Quantities as `dwell report` writes them, and the names of things. */
import type { Unit } from "../analysis/measures";
import { rankOfThread } from "../data/mpi";
import type { Place, Profile } from "../data/profile";

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/** For three significant digits. */
const decimalsOf = (value: number): number => (value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);

function scaled(amount: number, units: string[], step: number): string {
  let unit = 0;
  for (; unit < units.length - 1 && amount >= step - 0.5; unit++) amount /= step;
  const decimals = unit === 0 ? 0 : decimalsOf(amount);
  return `${amount.toFixed(decimals)} ${units[unit]}`;
}

export const time = (ns: number): string => (ns ? scaled(ns, TIME_UNITS, 1000) : "0 s");
export const bytes = (amount: number): string => scaled(amount, BYTE_UNITS, 1024);

const grouped = new Intl.NumberFormat("en-US");
export const count = (amount: number): string => grouped.format(amount);

/** "9,876", "12.3 M" */
export const briefCount = (amount: number): string =>
  amount < 10_000 ? count(amount) : scaled(amount, ["", "k", "M", "G", "T", "P", "E"], 1000);

/** Of a measure, in a narrow place. */
export function amount(unit: Unit, value: number): string {
  return { time, bytes, count: value < 1e7 ? count : briefCount }[unit](value);
}

export function exact(unit: Unit, amount: number): string {
  return count(amount) + { time: " ns", bytes: " bytes", count: "" }[unit];
}

export function counted(amount: number, noun: string, plural = `${noun}s`): string {
  return `${count(amount)} ${amount === 1 ? noun : plural}`;
}

/** Never "0.0%" or "100%" unless that is exact. */
export function share(part: number): string {
  if (part === 0 || part === 1) return `${part * 100}%`;
  if (part < 0.0005) return "<0.1%";
  return `${((part < 1 ? Math.min(part, 0.999) : part) * 100).toFixed(1)}%`;
}

/** Never "0.00" unless that is exact. */
export function ratio(value: number): string {
  return value > 0 && value < 0.005 ? "<0.01" : value.toFixed(decimalsOf(value));
}

/** Of any sign and size, which the program gave. */
export const number = (value: number): string =>
  Number.isSafeInteger(value) ? count(value) : String(Number(value.toPrecision(6)));

export const shareOf = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);

/** A point in time, with the digits that tell it from one `step` later. */
export function moment(ns: number, step: number): string {
  const decimals = Math.min(Math.max(Math.ceil(9 - Math.log10(step) - 1e-9), 0), 9);
  return `${(ns / 1e9).toFixed(decimals)} s`;
}

const NS_PER_UNIT = new Map(
  Object.entries({ ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, "": 1e9, m: 60e9, h: 3600e9 }),
);

/** Seconds, or a number with a unit, as `--from` takes. */
export function parseTime(text: string): number | null {
  const parts = /^(\d+\.?\d*|\.\d+) *(\D*)$/.exec(text.trim());
  const unit = parts && NS_PER_UNIT.get(parts[2]);
  return unit ? Math.round(Number(parts[1]) * unit) : null;
}

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** "parser.c:41"; empty where the file is unknown. */
export function place(profile: Profile, { file, line }: Place): string {
  return file ? baseName(profile.files[file].path) + (line ? `:${line}` : "") : "";
}

/** "parser.c:41–45" */
export function lines(profile: Profile, span: Place & { lastLine: number }): string {
  return place(profile, span) + (span.file && span.lastLine > span.line ? `–${span.lastLine}` : "");
}

export function thread(profile: Profile, id: number): string {
  const { name, tid } = profile.threads[id];
  if (!id) return "no thread";
  const rank = rankOfThread(profile, id);
  return (rank ? `${rank.name}, ` : "") + name + (tid ? ` (${tid})` : "");
}

/** That of the thread. */
export function process(profile: Profile, thread: number): string {
  const rank = rankOfThread(profile, thread);
  return (rank ? `${rank.name}, ` : "") + profile.threads[thread].process;
}

// A name, or an operator. One that begins with < has a space before its arguments.
const BEFORE_ARGUMENTS = /(\w(?<!operator)|operator[^\w\s<]\W*|operator<\S* )$/;

/** A name without its template arguments. Operators, and Rust's `<T as Trait>::f`, stay. */
export function shortName(name: string): string {
  let [short, depth] = ["", 0];
  for (const letter of name) {
    const opens = letter === "<" && (depth > 0 || BEFORE_ARGUMENTS.test(short.slice(-14)));
    if (opens && depth++ === 0) short += "<…>";
    else if (depth === 0) short += letter;
    else if (letter === ">") depth--;
  }
  return depth === 0 ? short : name;
}

/** "std::vector<…>" and "::push_back". A lambda's `operator()` stays with what it is in. */
export function splitScopes(name: string): [scopes: string, last: string] {
  const at = name.replace(/(::\{lambda.*|\(.*)$/, "").lastIndexOf("::");
  return at > 0 ? [name.slice(0, at), name.slice(at)] : ["", name];
}

/** "push_back", for where there is room for no more. */
export function bareName(name: string): string {
  return splitScopes(shortName(name))[1].replace(/^::|<…>$/g, "");
}

/** "vector<…>::push_back": with its class, but no namespace. */
export function scopedName(name: string): string {
  const [scopes, last] = splitScopes(shortName(name));
  return scopes ? splitScopes(scopes)[1].replace(/^::/, "") + last : last;
}
