import type { VNode } from "preact";
import { useStore } from "../store";
import { switchTheme, theme } from "../theme";

export function Brand(): VNode {
  return (
    <span class="brand">
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d="M1 6h4l2-4 2 12 1.5-5H15" />
      </svg>
      dropscope
    </span>
  );
}

export function ThemeButton(): VNode {
  const label = `Switch to the ${useStore(theme) === "dark" ? "light" : "dark"} theme`;
  return (
    <button onClick={switchTheme} aria-label={label} title={label}>
      ◐
    </button>
  );
}
