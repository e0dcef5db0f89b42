// A connection's figures, for each direction.

import type { VNode } from "preact";
import type { ConnectionReport, DirectionReport, Distribution } from "../api-types";
import { count, size, span, whole } from "../format";

const millis = (value: number): string => span(value / 1000);
const spread = (times: Distribution | null): string | null =>
  times && `${millis(times.p50)}; 99% within ${millis(times.p99)}`;

const ROWS: [string, (way: DirectionReport) => string | null][] = [
  ["Seems to run", (way) => [way.build, way.sender].filter(Boolean).join(", ") || null],
  ["Packets", (way) => `${whole(way.packets)}, ${size(way.bytes)}`],
  ["Messages", (way) => whole(way.messages)],
  ["Reliable segments", (way) => `${whole(way.segments)}; ${whole(way.lost)} lost, ${whole(way.resends)} resent`],
  ["Missed by the capture", (way) => (way.not_captured > 0 ? whole(way.not_captured) : null)],
  ["Bytes in flight", (way) => `${size(way.bytes_in_flight)}; at most ${size(way.peak_bytes_in_flight)}`],
  ["Acknowledged after", (way) => spread(way.round_trip_ms)],
  ["Jitter", (way) => (way.jitter_ms === null ? null : millis(way.jitter_ms))],
  ["Longest silence", (way) => span(way.longest_silence_s)],
];

export function Figures({ report }: { report: ConnectionReport }): VNode {
  const rows = ROWS.map(([name, show]) => ({ name, cells: [show(report.to_server), show(report.to_client)] }));
  return (
    <table class="figures">
      <thead>
        <tr>
          <td />
          <th>From the client</th>
          <th>From the server</th>
        </tr>
      </thead>
      <tbody>
        {rows
          .filter(({ cells }) => cells.some(Boolean))
          .map(({ name, cells: [up, down] }) => (
            <tr key={name}>
              <th>{name}</th>
              <td>{up ?? "–"}</td>
              <td>{down ?? "–"}</td>
            </tr>
          ))}
        {report.both_ends && (
          <tr>
            <th>Lost between the two captures</th>
            {[report.both_ends.to_server, report.both_ends.to_client].map(({ lost, sent }, place) => (
              <td key={place}>{`${whole(lost)} of ${count(sent, "packet")}`}</td>
            ))}
          </tr>
        )}
        {report.facts.map(({ name, value }) => (
          <tr key={name}>
            <th class="fact">{name}</th>
            <td colSpan={2}>{value}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
