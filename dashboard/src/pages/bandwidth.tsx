import type { VNode } from "preact";
import { useApi } from "../api";
import type { BandwidthRow, BandwidthTables, Charts, Overview } from "../api-types";
import { clock, size, span, whole } from "../format";
import { Direction } from "../parts/badge";
import { TrafficChart, ZoomHint, zoomRoute } from "../parts/link-charts";
import { type Column, LongTable } from "../parts/long-table";
import { Empty, Loaded } from "../parts/states";
import { link, linkWith, numberParam, param } from "../route";
import { objectLink } from "./objects";

/** As many as the daemon sends. */
const ROWS_SHOWN = 500;

const GROUPS = {
  types: "Message type",
  calls: "Remote call",
  objects: "Object",
  channels: "Channel",
  connections: "Connection",
} as const;

type Group = keyof typeof GROUPS;

const COLUMNS: Column<BandwidthRow>[] = [
  { title: "Direction", width: 90, cell: ({ dir }) => <Direction from={dir === "to_server" ? "client" : "server"} /> },
  {
    title: "Share of bytes",
    width: 210,
    cell: ({ percent }) => (
      <span class="share">
        <span>{percent.toFixed(1)}%</span> <i style={{ width: `${percent * 1.3}px` }} />
      </span>
    ),
  },
  { title: "Bytes", width: 90, isNumber: true, cell: ({ bytes }) => size(bytes) },
  {
    title: "Per second",
    width: 100,
    isNumber: true,
    cell: ({ bytes_per_s: rate }) => (rate === null ? "–" : size(rate)),
  },
  { title: "Messages", width: 100, isNumber: true, cell: ({ messages }) => whole(messages) },
  { title: "Median size", width: 110, isNumber: true, isMinor: true, cell: ({ size_p50 }) => size(size_p50) },
  { title: "Largest", width: 90, isNumber: true, isMinor: true, cell: ({ size_max }) => size(size_max) },
];

export function BandwidthPage(): VNode {
  const [from, to, connection] = [numberParam("from"), numberParam("to"), numberParam("connection")];
  const group = (Object.keys(GROUPS) as Group[]).find((name) => name === param("by")) ?? "types";
  const all = useApi<Overview>(connection === undefined ? "/overview" : undefined).data?.series;
  const own = useApi<Charts>(connection === undefined ? undefined : `/connections/${connection}/charts`).data;
  const [series, tables] = [all ?? own, useApi<BandwidthTables>("/bandwidth", { from, to, connection })];
  const href = ({ id, dir, filter: own, server, run }: BandwidthRow): string | undefined => {
    if (group === "connections") return link(`/connections/${id}`, { from, to });
    if (server !== null) return objectLink(server, run, id!);
    if (own === null) return undefined;
    const times = from === undefined || to === undefined ? [] : [`time >= ${from}`, `time <= ${to}`];
    const filter = [own.includes("||") ? `(${own})` : own, `dir == ${dir}`, ...times].join(" && ");
    return link(connection === undefined ? "/connections" : `/connections/${connection}`, {
      filter,
      routine: true,
      from,
      to,
    });
  };
  return (
    <>
      <div class="heading">
        <h1>Bandwidth</h1>
        <span class="faint">
          {connection === undefined ? "All connections" : `Connection ${connection}`}
          {from !== undefined && to !== undefined && `, ${clock(from, 1)} to ${clock(to, 1)}`}
        </span>
        <ZoomHint verb="count only that time" />
      </div>
      <div class="stack">
        <div class="card">
          {series && (
            <TrafficChart
              series={series}
              onZoom={zoomRoute}
              marked={from === undefined || to === undefined ? undefined : [from, to]}
            />
          )}
        </div>
        <Loaded answer={tables}>
          {(data) => (
            <>
              <div class="heading">
                <span>
                  {totals(data)} {data[group].length >= ROWS_SHOWN && `The ${ROWS_SHOWN} largest rows are listed.`}
                </span>
                <nav class="choices" aria-label="Group by">
                  {Object.entries(GROUPS).map(([by, title]) => (
                    <a key={by} href={linkWith({ by })} aria-current={by === group || undefined}>
                      {title}
                    </a>
                  ))}
                </nav>
              </div>
              {data[group].length === 0 ? (
                <Empty title="Nothing to count here">Choose a longer time, or another grouping.</Empty>
              ) : (
                <div class="card flush" key={group}>
                  <LongTable
                    label="Bandwidth"
                    page={{ total: data[group].length, offset: 0, items: data[group] }}
                    columns={[
                      { title: GROUPS[group], cell: ({ name }) => <span title={name}>{name}</span> },
                      ...COLUMNS,
                    ]}
                    href={href}
                  />
                </div>
              )}
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}

function totals({ totals: rows, duration_s }: BandwidthTables): string {
  const sum = (part: (row: BandwidthRow) => number | null): number =>
    rows.reduce((total, row) => total + (part(row) ?? 0), 0);
  const [messages, overhead] = [size(sum((row) => row.bytes)), size(sum((row) => row.overhead_bytes))];
  return `${messages} of messages in ${span(duration_s)}, and ${overhead} of headers, acknowledgements and resends.`;
}
