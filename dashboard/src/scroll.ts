// Back and Forward return to where the page and its tables were scrolled. A browser's own attempt comes too early,
// since a view first has to load.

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
  const attempt = (): void => {
    if (signal.aborted) return;
    const found = new Map(scrollers());
    const missed = [...positions].filter(([name, top]) => {
      const scroller = found.get(name);
      scroller?.scrollTo({ top });
      return Math.abs((scroller?.scrollTop ?? 0) - top) > 1;
    });
    if (missed.length > 0 && performance.now() < deadline) requestAnimationFrame(attempt);
  };
  // By the second frame the old view is gone.
  requestAnimationFrame(() => requestAnimationFrame(attempt));
}

export function keepScrollPositions(): void {
  history.scrollRestoration = "manual";
  let entry = currentEntry();
  const path = (url: string): string => new URL(url).hash.split("?")[0]!;
  addEventListener("hashchange", ({ oldURL, newURL }) => {
    restoring.abort();
    restoring = new AbortController();
    saved.set(entry, new Map(scrollers().map(([name, scroller]) => [name, scroller.scrollTop])));
    entry = currentEntry();
    const positions = saved.get(entry);
    if (positions) restore(positions, restoring);
    else if (path(oldURL) !== path(newURL)) scrollTo(0, 0);
  });
  for (const name of ["wheel", "keydown", "pointerdown"]) addEventListener(name, () => restoring.abort());
}
