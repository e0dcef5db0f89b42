// The live link to the daemon: which captures are open, and when their contents change.
//
// It polls. A browser allows six connections to a host, so six tabs with an event stream each would block all of them.

import type { Capture } from "./api-types";
import { numberParam } from "./route";
import { Store, useStore } from "./store";

/** With the origin, since `fetch` refuses a relative URL on a page whose own URL holds a token. */
export const API = `${location.origin}/api/v1`;

const POLL_MS = 1000;
/** A daemon that only hangs raises no error of its own. */
const LONGEST_WAIT_MS = 5000;

/** The program's own comes first. Empty until the daemon has answered. */
export const captures = new Store<Capture[]>([]);
export const isLost = new Store(false);
/** Goes up whenever answers may have become stale. */
export const epoch = new Store(0);

let latestState = "";
let latestPoll = 0;

export async function refreshCaptures(): Promise<void> {
  const poll = ++latestPoll;
  const state = await fetch(`${API}/captures`, { signal: AbortSignal.timeout(LONGEST_WAIT_MS) })
    .then((response) => (response.ok ? response.text() : undefined))
    .catch(() => undefined);
  if (poll !== latestPoll) return;
  if (state === undefined) return isLost.set(true);
  const isStale = isLost.value || (latestState !== "" && state !== latestState);
  if (state !== latestState) captures.set(JSON.parse(state) as Capture[]);
  latestState = state;
  isLost.set(false);
  if (isStale) epoch.set(epoch.value + 1);
}

/** A tab that is out of sight asks nothing. */
export function listen(): () => void {
  let isPolling = false;
  const poll = (): void => {
    if (isPolling || (document.hidden && latestState !== "")) return;
    isPolling = true;
    void refreshCaptures().finally(() => (isPolling = false));
  };
  const timer = setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", poll);
  poll();
  return () => {
    clearInterval(timer);
    document.removeEventListener("visibilitychange", poll);
  };
}

/** The key in the URL. `capture` is passed on by every link; `session` holds one page to the program's own capture. */
export function requestedCapture(): number | undefined {
  return numberParam("capture") ?? numberParam("session");
}

/** The one that the URL names. */
export function useCapture(): Capture | undefined {
  const wanted = requestedCapture() ?? 0;
  return useStore(captures).find(({ id, key }) => id === wanted || key === wanted);
}
