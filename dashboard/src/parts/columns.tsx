// The columns of the tables of connections and of messages.

import type { Column as SortKey, ConnectionReport, MessageRow } from "../api-types";
import { clock, loss, roundTrip, shortName, size, span, whole } from "../format";
import { Badge, Direction, causeOf, toneOf } from "./badge";
import type { Column } from "./long-table";

export const CONNECTION_COLUMNS: (Column<ConnectionReport> & { key: SortKey })[] = [
  {
    key: "client",
    title: "Player",
    width: 260,
    cell: ({ id, player, client }) => (
      <span title={client}>
        {id} {player !== null && <bdi class="player">{player} </bdi>}
        <span class={player === null ? undefined : "faint"}>{client}</span>
      </span>
    ),
  },
  { key: "start", title: "Began", width: 85, cell: ({ start }) => clock(start) },
  { key: "duration", title: "Lasted", width: 90, isNumber: true, cell: ({ duration_s }) => span(duration_s) },
  {
    key: "verdict",
    title: "Verdict",
    cell: ({ end }) => (
      <span title={`${end.confidence}: ${end.summary}`}>
        <Badge tone={toneOf(end)} text={causeOf(end)} /> {end.message && <b>{shortName(end.message)} </b>}
        {end.by && <span class="faint">{`by the ${end.by}, ${end.confidence}`}</span>}
      </span>
    ),
  },
  {
    key: "stack",
    title: "Protocol",
    width: 165,
    isMinor: true,
    cell: ({ stack, server }) => <span title={`${stack}, on ${server}`}>{stack}</span>,
  },
  { key: "rtt", title: "Round trip", width: 100, isNumber: true, cell: roundTrip },
  { key: "lost", title: "Loss", width: 70, isNumber: true, cell: loss },
  {
    key: "bytes",
    title: "Traffic",
    width: 90,
    isNumber: true,
    cell: (one) => size(one.to_server.bytes + one.to_client.bytes),
  },
];

export const MESSAGE_COLUMNS: Column<MessageRow>[] = [
  { title: "Time", width: 122, cell: ({ time }) => clock(time, 3) },
  { title: "Direction", width: 92, cell: ({ from }) => <Direction from={from} /> },
  {
    title: "Message",
    cell: ({ name, content, problem, fate }) => (
      <span title={name}>
        {problem !== null && <Badge tone="error" text="misread" />}
        {fate !== "delivered" && <Badge tone="note" text={fate} />}
        <b>{shortName(name)}</b> <span class="faint">{content}</span>
      </span>
    ),
  },
  { title: "Bytes", width: 64, isNumber: true, isMinor: true, cell: (message) => whole(message.size) },
];
