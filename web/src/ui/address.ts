/** The viewer's state, which lives after the # of its address so that a link shows the same. */
import { useEffect, useMemo, useState } from "preact/hooks";

/** A name and its text; null text takes it out of the address. */
export type Change = [name: string, text: string | null];

export interface Setting<Value> {
  name: string;
  /** Anyone can edit an address, so this must take any text. */
  parse(text: string | null): Value;
  to(value: Value): Change;
}

export function textSetting(name: string): Setting<string> {
  return { name, parse: (text) => text ?? "", to: (value) => [name, value || null] };
}

export function flagSetting(name: string, usual = false): Setting<boolean> {
  return {
    name,
    parse: (text) => (text === null ? usual : text === "1"),
    to: (value) => [name, value === usual ? null : String(Number(value))],
  };
}

export function numbersSetting(name: string): Setting<number[]> {
  return {
    name,
    parse: (text) =>
      (text && /^\d{1,16}(-\d{1,16})*$/.test(text) ? text.split("-") : []).map(Number),
    to: (values) => [name, values.map(Math.round).join("-") || null],
  };
}

/** From and to; empty for the whole run. */
export function intervalSetting(name: string): Setting<number[]> {
  const numbers = numbersSetting(name);
  const parse = (text: string | null): number[] => {
    const ends = numbers.parse(text);
    return ends.length === 2 && ends[0] < ends[1] ? ends : [];
  };
  return { ...numbers, parse };
}

export interface Address {
  read: <Value>(setting: Setting<Value>) => Value;
  /** A step that the Back button undoes. */
  go: (...changes: Change[]) => void;
  /** A change too small for that, such as a cursor's move. */
  adjust: (...changes: Change[]) => void;
}

export function applied(query: string, changes: Change[]): string {
  const values = new URLSearchParams(query);
  for (const [name, text] of changes) {
    if (text === null) values.delete(name);
    else values.set(name, text);
  }
  return values.toString();
}

// Browsers refuse a page that rewrites its address many times a second.
const REWRITE_DELAY_MS = 120;

export function useAddress(): Address {
  const [query, setQuery] = useState(location.hash.slice(1));
  const actions = useMemo(() => {
    let latest = location.hash.slice(1);
    let timer = 0;
    const rewrite = (): void => history.replaceState(null, "", `#${latest}`);
    const show = (next: string): void => {
      clearTimeout(timer);
      setQuery((latest = next));
    };
    return {
      follow: () => show(location.hash.slice(1)),
      go: (...changes: Change[]) => {
        const next = applied(latest, changes);
        if (next === latest) return;
        rewrite();
        show(next);
        history.pushState(null, "", `#${latest}`);
      },
      adjust: (...changes: Change[]) => {
        show(applied(latest, changes));
        timer = setTimeout(rewrite, REWRITE_DELAY_MS);
      },
    };
  }, []);
  useEffect(() => {
    addEventListener("popstate", actions.follow);
    return () => removeEventListener("popstate", actions.follow);
  }, [actions]);
  return useMemo(() => {
    const values = new URLSearchParams(query);
    return { ...actions, read: (setting) => setting.parse(values.get(setting.name)) };
  }, [actions, query]);
}
