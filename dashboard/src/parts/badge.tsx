import type { VNode } from "preact";
import type { Cause, Severity, Side, Subcause } from "../api-types";

export type Tone = Severity | "fine" | "open";

/** Colour is never the only signal. */
export const SYMBOLS: Record<Tone, string> = { error: "✕", warning: "▲", note: "i", fine: "✓", open: "●" };

interface Ending {
  cause: Cause;
  severity: Severity | null;
  subcause?: Subcause | null;
}

export function toneOf({ cause, severity, subcause }: Ending): Tone {
  return severity ?? (subcause === "kick" ? "warning" : cause === "open" ? "open" : "fine");
}

/** Its cause, except that a kick does not read as a quit. */
export function causeOf({ cause, subcause }: Ending): string {
  return subcause === "kick" ? subcause : cause;
}

export function Badge({ tone, text }: { tone: Tone; text: string }): VNode {
  return (
    <span class={`badge ${tone}`}>
      <span aria-hidden="true">{SYMBOLS[tone]}</span> {text}
    </span>
  );
}

export function Direction({ from }: { from: Side }): VNode {
  return <span class={`from-${from}`}>{from === "client" ? "→ server" : "← server"}</span>;
}
