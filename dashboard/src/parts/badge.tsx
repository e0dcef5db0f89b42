import type { VNode } from "preact";
import type { Cause, Severity, Side } from "../api-types";

export type Tone = Severity | "fine" | "open";

/** Colour is never the only signal. */
export const SYMBOLS: Record<Tone, string> = { error: "✕", warning: "▲", note: "i", fine: "✓", open: "●" };

export function toneOf({ cause, severity }: { cause: Cause; severity: Severity | null }): Tone {
  return severity ?? (cause === "open" ? "open" : "fine");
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
