// Numbers as they read on the page.

import type { ConnectionReport } from "./api-types";

const clockFormats = ([undefined, 1, 3] as const).map(
  (fractionalSecondDigits) =>
    new Intl.DateTimeFormat("en-GB", { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits }),
);

/** The time of day, where the reader is. */
export function clock(seconds: number, digits: 0 | 1 | 3 = 0): string {
  return clockFormats[Math.min(digits, 2)]!.format(seconds * 1000);
}

export function dayAndMinute(seconds: number): string {
  return new Date(seconds * 1000).toLocaleString("en-GB", {
    day: "numeric",
    month: "short",
    hour: "2-digit",
    minute: "2-digit",
  });
}

export function dateAndClock(seconds: number): string {
  return new Date(seconds * 1000).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
}

/** The reader's, such as "Europe/Berlin, GMT+01:00". */
export function timeZone(seconds: number): string {
  const format = new Intl.DateTimeFormat("en-GB", { timeZoneName: "longOffset" });
  const offset = format.formatToParts(seconds * 1000).find(({ type }) => type === "timeZoneName")?.value;
  return `${format.resolvedOptions().timeZone}, ${offset}`;
}

export function span(seconds: number): string {
  if (seconds < 0.001) return "under 1 ms";
  if (seconds < 1) return `${Math.floor(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

export function whole(number: number): string {
  return Math.round(number).toLocaleString("en");
}

export function count(number: number, noun: string): string {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function size(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

/** `RpcDeal` of `Game.Table.RpcDeal`. */
export function shortName(name: string): string {
  return name.slice(name.lastIndexOf(".") + 1);
}

/** Each leg runs from the point of capture, so the two add up to the whole. */
export function roundTrip({ to_server, to_client }: ConnectionReport): string {
  const legs = [to_server, to_client].flatMap((way) => way.round_trip_ms?.p50 ?? []);
  return legs.length > 0 ? span(legs.reduce((a, b) => a + b) / 1000) : "–";
}

export function loss({ to_server, to_client }: ConnectionReport): string {
  const segments = to_server.segments + to_client.segments;
  return segments > 0 ? `${Number((((to_server.lost + to_client.lost) / segments) * 100).toFixed(1))}%` : "–";
}
