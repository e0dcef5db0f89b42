// Back and Forward return to where the page and its tables were scrolled. A browser's own attempt comes too early,
// since a view first has to load.

import { route } from "./route";

/** By a table's label, and under "" for the page. */
type Positions = Map<string, number>;

const PATIENCE_MS = 5000;

const saved = new Map<number, Positions>();
let restoring = new AbortController();

function scrollers(): [string, Element][] {
  const tables = [...document.querySelectorAll(".long-table")];
  return [["", document.documentElement], ...tables.map((table): [string, Element] => [table.ariaLabel!, table])];
}

/** Names the browser's current history entry. */
function currentEntry(): number {
  if (history.state === null) history.replaceState(Math.random(), "");
  return history.state as number;
}

function restore(positions: Positions, { signal }: AbortController): void {
  const deadline = performance.now() + PATIENCE_MS;
  let reachedAtHeight: number | undefined;
  const attempt = (): void => {
    if (signal.aborted || performance.now() > deadline) return;
    // Each part that loads later moves the rest.
    const height = document.documentElement.scrollHeight;
    if (height !== reachedAtHeight) {
      const found = new Map(scrollers());
      positions.forEach((top, name) => found.get(name)?.scrollTo({ top }));
      const isReached = [...positions].every(([name, top]) => Math.abs((found.get(name)?.scrollTop ?? 0) - top) <= 1);
      reachedAtHeight = isReached ? height : undefined;
    }
    requestAnimationFrame(attempt);
  };
  // By the second frame the old view is gone.
  requestAnimationFrame(() => requestAnimationFrame(attempt));
}

export function keepScrollPositions(): void {
  history.scrollRestoration = "manual";
  let [entry, path] = [currentEntry(), route.value.pathname];
  // The old view is still on the page at this point.
  route.addEventListener("change", () => {
    if (currentEntry() === entry) return;
    restoring.abort();
    restoring = new AbortController();
    saved.set(entry, new Map(scrollers().map(([name, scroller]) => [name, scroller.scrollTop])));
    entry = currentEntry();
    const positions = saved.get(entry);
    if (positions) restore(positions, restoring);
    else if (route.value.pathname !== path) scrollTo(0, 0);
    path = route.value.pathname;
  });
  for (const name of ["wheel", "keydown", "pointerdown"]) addEventListener(name, () => restoring.abort());
}
