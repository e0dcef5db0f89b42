import { Store } from "./store";

type Theme = "light" | "dark";

const KEY = "dropscope-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

/** A browser may refuse storage, as for a report in a sandboxed preview. The choice then lasts as long as the page. */
function withStorage<T>(act: (storage: Storage) => T): T | null {
  try {
    return act(localStorage);
  } catch {
    return null;
  }
}

let chosen = withStorage((storage) => storage.getItem(KEY));

function apply(): Theme {
  const isDark = chosen === null ? system.matches : chosen === "dark";
  return (document.documentElement.dataset.theme = isDark ? "dark" : "light");
}

/** The system's, until the user chooses. */
export const theme = new Store(apply());
system.addEventListener("change", () => theme.set(apply()));

export function switchTheme(): void {
  chosen = theme.value === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(KEY, chosen!));
  theme.set(apply());
}

/** A custom property's value, for a canvas. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}
