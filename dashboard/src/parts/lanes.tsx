// Endings by cause, and a lane for each connection, on one time axis.

import type { VNode } from "preact";
import type { Lane, Overview } from "../api-types";
import { clock, count, span } from "../format";
import { SYMBOLS, causeOf, toneOf } from "./badge";

const TICKS = [0, 0.25, 0.5, 0.75, 1];
/** Marks nearer than this share of the axis would cover each other. */
const MARK_WIDTH = 0.025;

function clusters(counts: number[]): { step: number; ended: number }[] {
  const marks: { step: number; ended: number }[] = [];
  for (const [step, ended] of counts.entries()) {
    const last = marks.at(-1);
    if (last && step - last.step < counts.length * MARK_WIDTH) last.ended += ended;
    else if (ended > 0) marks.push({ step, ended });
  }
  return marks;
}

export function Lanes({ overview, href }: { overview: Overview; href: (id: number) => string | undefined }): VNode {
  const { series, endings, lanes, connections } = overview;
  const [from, length] = [series.time[0] ?? 0, series.time.length * series.step_s];
  const share = (time: number): number => Math.min(100, Math.max(0, ((time - from) / length) * 100));
  const between = (start: number, end: number): { left: string; right: string } => ({
    left: `${share(start)}%`,
    right: `${100 - share(end)}%`,
  });
  const lane = ({ id, player, client, start, end, pauses, ...ending }: Lane): VNode => (
    <a key={id} class="lane" href={href(id)}>
      <span class="label" title={client}>
        <span class="faint">{id}</span> {player ?? client}
      </span>
      <span class="track">
        <span class={`life ${toneOf(ending)}`} style={between(start, end)} />
        {pauses.map((pause) => (
          <span
            key={`${pause.side} ${pause.from}`}
            class={`pause by-${pause.side}`}
            style={between(pause.from, pause.to)}
            title={`The ${pause.side} was silent`}
          >
            <span>
              {pause.side} silent {span(pause.to - pause.from)}
            </span>
          </span>
        ))}
        <span class={`ending ${toneOf(ending)}`} style={{ left: `${share(end)}%` }}>
          <span aria-hidden="true">{SYMBOLS[toneOf(ending)]}</span> {causeOf(ending)}
        </span>
      </span>
    </a>
  );
  return (
    <div class="lanes">
      <div class="lane axis" aria-hidden="true">
        <span />
        <span class="track">
          {TICKS.map((tick) => (
            <span key={tick} style={{ left: `${tick * 100}%` }}>
              {clock(from + tick * length, length < 20 ? 1 : 0)}
            </span>
          ))}
        </span>
      </div>
      {endings.length > 0 && <h3>Endings by cause</h3>}
      {endings.map(({ cause, counts }) => (
        <div key={cause} class="lane">
          <span class="label">
            {cause} <span class="faint">{counts.reduce((a, b) => a + b, 0)}</span>
          </span>
          <span class="track">
            {clusters(counts).map(({ step, ended }) => (
              <span
                key={step}
                class={`tally ${cause === "quit" ? "fine" : "error"}`}
                style={{ left: `${((step + 0.5) / counts.length) * 100}%` }}
                title={`${count(ended, "ending")} from ${clock(series.time[step] ?? 0)}`}
              >
                {ended}
              </span>
            ))}
          </span>
        </div>
      ))}
      <h3>
        {lanes.some(({ pauses }) => pauses.length > 0) && (
          <span class="faint legend">Hatched: one side was silent</span>
        )}
        Connections{" "}
        {lanes.length < connections && (
          <span class="faint">{`${lanes.length} of ${connections}: the worst and the latest`}</span>
        )}
      </h3>
      {lanes.map(lane)}
    </div>
  );
}
