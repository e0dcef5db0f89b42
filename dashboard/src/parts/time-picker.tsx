// A span of time, kept in the URL as `from` and `to`.

import type { VNode } from "preact";
import { go, linkWith, numberParam } from "../route";

const LATEST = { Hour: 3600, Day: 86_400, Week: 604_800 };

/** As a `datetime-local` input has it. */
function local(seconds: number | undefined): string {
  if (seconds === undefined) return "";
  const offset = new Date(seconds * 1000).getTimezoneOffset() * 60;
  return new Date((seconds - offset) * 1000).toJSON()?.slice(0, 16) ?? "";
}

/** The start of the minute that was running so many seconds ago. */
function minuteAgo(seconds: number): number {
  return Math.floor(Date.now() / 60_000) * 60 - seconds;
}

export function timeParams(): { from?: number; to?: number } {
  return { from: numberParam("from"), to: numberParam("to") };
}

export function TimePicker(): VNode {
  // The minute that ends a span belongs to it.
  const field = (name: "from" | "to", label: string, within: number): VNode => (
    <label>
      {label}{" "}
      <input
        type="datetime-local"
        key={name}
        defaultValue={local(numberParam(name))}
        ref={(input) => void (input && input !== document.activeElement && (input.value = local(numberParam(name))))}
        onChange={({ currentTarget: { value } }) =>
          go(linkWith({ [name]: value && new Date(value).getTime() / 1000 + within }))
        }
      />
    </label>
  );
  const isWhole = numberParam("from") === undefined && numberParam("to") === undefined;
  return (
    <div class="time-picker" role="group" aria-label="Time shown">
      {field("from", "From", 0)}
      {field("to", "To", 59.999)}
      <nav class="choices" aria-label="Common spans">
        {Object.entries(LATEST).map(([name, seconds]) => (
          <a key={name} href={linkWith({ from: minuteAgo(seconds), to: null })}>
            Last {name.toLowerCase()}
          </a>
        ))}
        <a href={linkWith({ from: null, to: null })} aria-current={isWhole || undefined}>
          All
        </a>
      </nav>
    </div>
  );
}
