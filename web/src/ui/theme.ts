import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { type Address, textSetting } from "./address";

const chosenTheme = textSetting("theme");

/** The system's until one is chosen. The choice goes in the address, but Back leaves it alone. */
export function useTheme({ read, adjust }: Address): [theme: string, toggle: () => void] {
  const system = useMemo(() => matchMedia("(prefers-color-scheme: dark)"), []);
  const [isDark, setIsDark] = useState(system.matches);
  useEffect(() => system.addEventListener("change", () => setIsDark(system.matches)), [system]);
  const inAddress = read(chosenTheme);
  const [chosen, choose] = useState(inAddress);
  useLayoutEffect(() => {
    if (chosen !== inAddress) adjust(chosenTheme.to(chosen));
  }, [chosen, inAddress]);
  const theme = (chosen ? chosen === "dark" : isDark) ? "dark" : "light";
  // Now rather than in an effect, since the canvases read their colours before that would run.
  document.documentElement.dataset.theme = theme;
  return [theme, () => choose(theme === "dark" ? "light" : "dark")];
}
