import type { VNode } from "preact";
import { useApi } from "../api";
import type { ObjectRow, ObjectStep, ObjectStory, Page } from "../api-types";
import { clock, count, size, whole } from "../format";
import { Badge } from "../parts/badge";
import { FieldTree } from "../parts/bytes";
import { MESSAGE_COLUMNS } from "../parts/columns";
import { Lit } from "../parts/inspector";
import { type Column, LongTable, usePaging } from "../parts/long-table";
import { Empty, Loaded } from "../parts/states";
import { link } from "../route";

export function objectLink(server: string, id: number): string {
  return link(`/objects/${encodeURIComponent(server)}/${id}`);
}

const life = ({ is_gone }: ObjectRow): VNode =>
  is_gone ? <span class="badge note">gone</span> : <Badge tone="open" text="alive" />;

const COLUMNS: Column<ObjectRow>[] = [
  { title: "Object", width: 90, cell: ({ id }) => id },
  { title: "Prefab", cell: ({ prefab }) => prefab ?? "–" },
  { title: "Owner", width: 190, cell: ({ owner }) => owner ?? "–" },
  { title: "Areas", width: 100, cell: ({ areas }) => areas ?? "–" },
  { title: "State", width: 90, cell: life },
  { title: "Server", width: 170, cell: ({ server }) => server },
  { title: "First seen", width: 100, cell: ({ first }) => clock(first) },
  { title: "Messages", width: 100, isNumber: true, cell: ({ messages }) => whole(messages) },
  { title: "Bytes", width: 90, isNumber: true, cell: ({ bytes }) => size(bytes) },
];

const HISTORY: Column<ObjectStep>[] = [
  ...MESSAGE_COLUMNS.map((column) => ({ ...column, cell: (step: ObjectStep) => column.cell(step.message) })),
  {
    title: "Connection",
    width: 120,
    cell: ({ connection, copies }) => (copies > 1 ? `${connection} and ${copies - 1} more` : connection),
  },
];

export function ObjectsPage(): VNode {
  const paging = usePaging();
  return (
    <Loaded answer={useApi<Page<ObjectRow>>("/objects", paging.params)}>
      {(page) => (
        <>
          <div class="heading">
            <h1>Objects</h1>
            <span class="faint">{count(page.total, "object")}</span>
          </div>
          {page.total === 0 ? (
            <Empty title="No objects">
              They show once a player has joined the game. Start the capture before that.
            </Empty>
          ) : (
            <div class="card flush tall">
              <LongTable
                label="Objects"
                page={page}
                paging={paging}
                columns={COLUMNS}
                href={({ server, id }) => objectLink(server, id)}
              />
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

/** `server` and `id` are as they stand in the URL. */
export function ObjectPage({ server, id }: { server: string; id: string }): VNode {
  const paging = usePaging();
  return (
    <Loaded answer={useApi<ObjectStory>(`/objects/${server}/${id}`, paging.params)}>
      {({ object, state, history }) => (
        <>
          <div class="heading">
            <h1>
              Object {object.id} <span class="faint">{object.prefab}</span>
            </h1>
            {life(object)}
            <p class="faint">{`On ${object.server} · ${count(object.messages, "message")} from ${clock(object.first)} to ${clock(object.last)}`}</p>
          </div>
          <div class="split narrow">
            <section class="card tall" aria-label="History">
              <h2>History, latest first</h2>
              <LongTable
                label="Messages about the object"
                page={history}
                paging={paging}
                columns={HISTORY}
                href={({ connection, message }) => link(`/connections/${connection}`, { message: message.index })}
              />
            </section>
            <aside class="card inspector" aria-label="State">
              <h2>State</h2>
              <Lit>{(light) => <FieldTree nodes={state} light={light} />}</Lit>
              {state.length === 0 && (
                <p class="faint">It was spawned before the capture began, and nothing has set it since.</p>
              )}
            </aside>
          </div>
        </>
      )}
    </Loaded>
  );
}
