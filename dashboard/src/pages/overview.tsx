import type { VNode } from "preact";
import { useApi } from "../api";
import type { Capture, Overview } from "../api-types";
import { useCapture } from "../daemon";
import { count, whole } from "../format";
import { Empty, Loaded } from "../parts/states";
import { Summary } from "../parts/summary";
import { go, link, linkWith, numberParam } from "../route";

const WINDOWS = { "Last minute": 60, "Last 15 minutes": 900, "Last hour": 3600, "The whole time": 0 };
const USUAL_LIVE_WINDOW = WINDOWS["Last 15 minutes"];

export function OverviewPage(): VNode {
  const capture = useCapture();
  const last = numberParam("last") ?? (capture?.progress === "live" ? USUAL_LIVE_WINDOW : 0);
  const answer = useApi<Overview>("/overview", { last: last || null });
  return (
    <Loaded answer={answer}>
      {(overview) => (
        <>
          <div class="heading">
            <h1>Overview</h1>
            <span class="faint">
              {count(overview.connections, "connection")}, {whole(overview.open)} open
            </span>
            <select
              aria-label="Time shown"
              value={last}
              onChange={(event) => go(linkWith({ last: event.currentTarget.value }))}
            >
              {Object.entries(WINDOWS).map(([name, seconds]) => (
                <option key={name} value={seconds}>
                  {name}
                </option>
              ))}
            </select>
          </div>
          {overview.connections === 0 ? (
            <NoConnections capture={capture} />
          ) : (
            <Summary overview={overview} connectionLink={(id) => link(`/connections/${id}`)} />
          )}
          {capture?.has_source === false && overview.incidents.length > 0 && (
            <p class="hint">
              Start dropscope with <code>--source</code> and the root of your Unity project, and it names the message,
              the field and the line of C#.
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}

export function NoConnections({ capture }: { capture: Capture | undefined }): VNode {
  return capture?.progress === "live" ? (
    <Empty title="Waiting for a player">
      {capture.name}. Connect a client, and it shows here at once. You can also drop a capture file on this page.
    </Empty>
  ) : (
    <Empty title="No game traffic in this capture">
      Capture on the interface and port that the game uses, and drop the file on this page.
    </Empty>
  );
}
