// The charts of a link's health.

import type { VNode } from "preact";
import type { Charts, Series, Timeout } from "../api-types";
import { size, span, whole } from "../format";
import { go, linkWith, param } from "../route";
import { Chart, ChartFaults, type Line, type Zoom } from "./chart";

interface Props<T> {
  series: T;
  onZoom?: Zoom;
}

export function RoundTripChart({ series, onZoom }: Props<Series | Charts>): VNode {
  const lines: Line[] = [{ label: "client to server and back", values: series.round_trip_ms, colour: "--accent" }];
  if ("slowest_round_trip_ms" in series) {
    lines.push({ label: "slowest", values: series.slowest_round_trip_ms, colour: "--warning", stroke: "dotted" });
  }
  return <Chart title="Round trip" time={series.time} lines={lines} format={(ms) => span(ms / 1000)} onZoom={onZoom} />;
}

export function LossChart({ series, onZoom }: Props<Series>): VNode {
  const lines: Line[] = [
    { label: "resent", values: series.resends, colour: "--warning", stroke: "dashed" },
    { label: "lost", values: series.lost, colour: "--error" },
  ];
  return <Chart title="Loss and resends" time={series.time} lines={lines} format={whole} isCount onZoom={onZoom} />;
}

export function TrafficChart({ series, ...selection }: Props<Series> & { marked?: [number, number] }): VNode {
  const lines: Line[] = [
    { label: "from clients", values: series.bytes_per_s_to_server, colour: "--client", stroke: "dashed" },
    { label: "from the server", values: series.bytes_per_s_to_client, colour: "--server" },
  ];
  return <Chart title="Traffic" time={series.time} lines={lines} format={(rate) => `${size(rate)}/s`} {...selection} />;
}

const TIMEOUT_SOURCES: Record<string, string> = { project: "the project's setting", default: "the library's default" };

function timeoutLine({ side, seconds, source }: Timeout, time: number[]): Line {
  const label = `${side === null ? "" : `${side}'s `}timeout (${TIMEOUT_SOURCES[source] ?? source})`;
  return {
    label,
    values: time.map(() => seconds),
    colour: side === "client" ? "--warning" : "--error",
    stroke: "dotted",
  };
}

export function ConnectionCharts({ series, onZoom }: Props<Charts>): VNode {
  const silences: Line[] = [
    { label: "client", values: series.client_silence_s, colour: "--client", stroke: "dashed" },
    { label: "server", values: series.server_silence_s, colour: "--server" },
    ...series.timeouts.map((timeout) => timeoutLine(timeout, series.time)),
  ];
  return (
    <ChartFaults.Provider value={series.faults}>
      <Chart title="Silence" time={series.time} lines={silences} format={span} least={1} onZoom={onZoom} />
      <RoundTripChart series={series} onZoom={onZoom} />
      <LossChart series={series} onZoom={onZoom} />
      <TrafficChart series={series} onZoom={onZoom} />
    </ChartFaults.Provider>
  );
}

/** Puts the span into the URL, as `from` and `to`. */
export const zoomRoute: Zoom = (from, to) => go(linkWith({ from: from.toFixed(3), to: to.toFixed(3) }));

export function ZoomHint({ verb }: { verb: string }): VNode {
  if (param("from") === undefined) return <span class="faint">Drag across a chart to {verb}</span>;
  return <a href={linkWith({ from: null, to: null })}>Show the whole time</a>;
}
