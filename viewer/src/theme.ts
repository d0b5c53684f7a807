// Colours for what is drawn on a canvas. The rest, and both themes' values, are in style.css.
import { createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";

export interface Theme {
  dark: boolean;
  background: string;
  panel: string;
  text: string;
  dim: string;
  rule: string;
  accent: string;
  pause: string;
  lost: string;
  /** Okabe and Ito's colours, which stay apart with any form of colour blindness. */
  lines: string[];
}

/** Paul Tol's light scheme: as safe, and made to carry black text. */
const fills = ["#77aadd", "#44bb99", "#eedd88", "#99ddff", "#ffaabb", "#bbcc33", "#aaaa00"];
export const textOnFill = "#111";
const fillsGiven = new Map<string, string>();

/** Running is green, being kept from a processor warm, and what may be idleness grey. */
const stateFills: Record<string, string> = {
  running: "#44bb99",
  run_queue: "#eedd88",
  throttled: "#aaaa00",
  stopped: "#ee8866",
  lock: "#ffaabb",
  io: "#77aadd",
  page_fault: "#99ddff",
};

export function fillOfMark({ type, title }: { type: string; title: string }): string {
  return type === "os.state" ? (stateFills[title] ?? "#b9bec5") : fillOf(title);
}

/** The same for a name wherever it appears, and different for the first few. */
export function fillOf(name: string): string {
  if (name.startsWith("gc.pause")) return "#ee8866";
  if (name === "par.idle") return "#cccccc";
  const fill = fillsGiven.get(name) ?? fills[fillsGiven.size % fills.length] ?? textOnFill;
  fillsGiven.set(name, fill);
  return fill;
}

export function lineColour(theme: Theme, index: number): string {
  return theme.lines[index % theme.lines.length] ?? theme.text;
}

function applyTheme(dark: boolean): Theme {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  const style = getComputedStyle(document.documentElement);
  const colour = (name: string) => style.getPropertyValue(`--${name}`).trim();
  return {
    dark,
    background: colour("background"),
    panel: colour("panel"),
    text: colour("text"),
    dim: colour("dim"),
    rule: colour("rule"),
    accent: colour("accent"),
    pause: colour("pause"),
    lost: colour("lost"),
    lines: [colour("accent"), "#e69f00", "#009e73", "#cc79a7", colour("sixth"), "#d55e00"],
  };
}

const preference = matchMedia("(prefers-color-scheme: dark)");

/** A browser may deny a page its storage. The choice then lasts as long as the page. */
function stored(choice?: string): string | null {
  try {
    if (choice) localStorage.setItem("theme", choice);
    return localStorage.getItem("theme");
  } catch {
    return null;
  }
}

const wantsDark = () => (stored() ?? (preference.matches ? "dark" : "light")) === "dark";

/** The system's theme, until the user switches. */
export function useThemeChoice(): [Theme, () => void] {
  const [theme, setTheme] = useState(() => applyTheme(wantsDark()));
  useLayoutEffect(() => {
    const follow = () => setTheme(applyTheme(wantsDark()));
    preference.addEventListener("change", follow);
    return () => preference.removeEventListener("change", follow);
  }, []);
  const switchTheme = () => {
    stored(theme.dark ? "light" : "dark");
    setTheme(applyTheme(!theme.dark));
  };
  return [theme, switchTheme];
}

export const ThemeContext = createContext<Theme | undefined>(undefined);

export function useTheme(): Theme {
  const theme = useContext(ThemeContext);
  if (!theme) throw new Error("no theme has been chosen");
  return theme;
}
