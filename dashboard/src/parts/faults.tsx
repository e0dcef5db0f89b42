// The proxy's link faults: what is on, and the ways to set one.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { apiUrl, useApi } from "../api";
import type { FaultSpan, Faults, Refusal } from "../api-types";
import { epoch } from "../daemon";
import { clock, count, size } from "../format";

/** Resolves to why it was refused, if it was. */
async function change(method: string, path: string, body?: object): Promise<string | undefined> {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(apiUrl(path), { method, headers, body: JSON.stringify(body) });
    epoch.set(epoch.value + 1);
    return response.ok ? undefined : ((await response.json()) as Refusal).error;
  } catch {
    return "dropscope did not answer.";
  }
}

/** Stays under the bar on every view, for as long as any fault is set. */
export function ActiveFaults({ faults, can_change, held_bytes, overflow }: Faults): VNode | null {
  const active = faults.filter(({ to }) => to === null);
  if (!can_change || active.length === 0) return null;
  return (
    <section class="active-faults warning" aria-label="Active faults">
      <b>▲ dropscope is altering the traffic</b>
      {active.map(({ id, fault, from }) => (
        <span key={id} class="fault">
          <code>{fault}</code>
          <span class="faint">{from === null ? "waiting" : `since ${clock(from)}`}</span>
          <button aria-label={`Stop ${fault}`} onClick={() => change("DELETE", `/faults/${id}`)}>
            Stop
          </button>
        </span>
      ))}
      <span class="faint">
        {held_bytes > 0 && `${size(held_bytes)} held`}
        {overflow > 0 && `, ${count(overflow, "datagram")} dropped for want of room`}
      </span>
    </section>
  );
}

const BUTTONS = {
  "Freeze the client": "freeze from=client",
  "Freeze the server": "freeze from=server",
  "Cut the link": "cut",
  "Change the port": "rebind",
};

/** With `connection`, all that it sets hits that one alone. It shows only on a running proxy. */
export function FaultForm({ connection }: { connection?: number }): VNode | null {
  const faults = useApi<Faults>("/faults").data;
  const [text, setText] = useState("");
  const [refusal, setRefusal] = useState<string>();
  if (!faults?.can_change) return null;
  const set = async (fault: string): Promise<void> =>
    setRefusal(await change("POST", "/faults", { fault: connection ? `${fault} where id == ${connection}` : fault }));
  return (
    <section class="card" aria-label="Set a fault">
      <h2>Set a fault {connection ? "on this connection" : "on every connection"}</h2>
      <p class="tags">
        {Object.entries(BUTTONS).map(([label, fault]) => (
          <button key={label} title={fault} onClick={() => set(fault)}>
            {label}
          </button>
        ))}
        {faults.presets.map(([name, words]) => (
          <button key={name} title={words} onClick={() => set(name)}>
            {name}
          </button>
        ))}
      </p>
      <form class="fault-form" onSubmit={(event) => (event.preventDefault(), set(text))}>
        <input
          aria-label="Fault"
          placeholder="delay=80ms jitter=20ms loss=5% burst=3 duplicate=1% reorder=1% rate=500kbit mtu=1000 from=server for=10s"
          spellcheck={false}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button>Set</button>
      </form>
      {refusal && (
        <pre class="refused" role="alert">
          {refusal}
        </pre>
      )}
    </section>
  );
}

export function FaultHistory({ faults }: { faults: FaultSpan[] }): VNode {
  return (
    <section class="card" aria-label="All faults">
      <h2>In this capture</h2>
      {faults.length === 0 && <p class="faint">No fault has been set.</p>}
      <ul>
        {faults.toReversed().map(({ id, fault, from, to }) => (
          <li key={id} class="tags">
            <span class="time">
              {from === null ? "has hit nobody" : `${clock(from)} ${to === null ? "onwards" : `– ${clock(to)}`}`}
            </span>
            <code>{fault}</code>
          </li>
        ))}
      </ul>
    </section>
  );
}
