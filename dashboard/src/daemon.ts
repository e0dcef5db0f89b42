// The live link to the daemon: which captures are open, and when their contents change.

import type { Capture } from "./api-types";
import { numberParam } from "./route";
import { Store, useStore } from "./store";

/** The daemon speaks every second. A link that is only hung raises no error of its own. */
const LONGEST_QUIET_MS = 5000;

export const captures = new Store<Capture[]>([]);
export const isLost = new Store(false);
/** Goes up whenever answers may have become stale. */
export const epoch = new Store(0);

export function listen(): () => void {
  let source: EventSource;
  let watchdog: number;
  let lastState = "";
  let hasNews = false;

  const renewWatchdog = (): void => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => {
      isLost.set(true);
      source.close();
      connect();
    }, LONGEST_QUIET_MS);
  };
  const connect = (): void => {
    source = new EventSource("/api/v1/events");
    source.addEventListener("error", () => isLost.set(true));
    source.addEventListener("message", () => (hasNews = true));
    source.addEventListener("captures", ({ data }: MessageEvent<string>) => {
      renewWatchdog();
      const isStale = isLost.value || hasNews || (lastState !== "" && data !== lastState);
      if (data !== lastState) captures.set(JSON.parse(data) as Capture[]);
      [lastState, hasNews] = [data, false];
      isLost.set(false);
      if (isStale && !document.hidden) epoch.set(epoch.value + 1);
      else hasNews = isStale;
    });
    renewWatchdog();
  };
  connect();
  return () => {
    clearTimeout(watchdog);
    source.close();
  };
}

/** The one that the URL names. */
export function useCapture(): Capture | undefined {
  return useStore(captures).find((capture) => capture.id === (numberParam("capture") ?? 0));
}
