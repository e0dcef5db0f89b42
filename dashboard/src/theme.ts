import { Store } from "./store";

type Theme = "light" | "dark";

const KEY = "dropscope-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function apply(): Theme {
  const isDark = (localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light")) === "dark";
  return (document.documentElement.dataset.theme = isDark ? "dark" : "light");
}

/** The system's, until the user chooses. */
export const theme = new Store(apply());
system.addEventListener("change", () => theme.set(apply()));

export function switchTheme(): void {
  localStorage.setItem(KEY, theme.value === "dark" ? "light" : "dark");
  theme.set(apply());
}

/** A custom property's value, for a canvas. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}
