// One player's connections, in order.

import type { VNode } from "preact";
import { useApi } from "../api";
import type { Player } from "../api-types";
import { useCapture } from "../daemon";
import { count } from "../format";
import { CONNECTION_COLUMNS } from "../parts/columns";
import { IncidentList } from "../parts/incidents";
import { LongTable, usePaging } from "../parts/long-table";
import { Loaded } from "../parts/states";
import { link, param } from "../route";
import { connectionLink } from "./findings";

export function PlayerPage(): VNode {
  const [paging, name, hasHistory] = [usePaging(), param("name"), useCapture()?.has_history];
  return (
    <Loaded answer={useApi<Player>("/player", { name, client: param("client"), ...paging.params })}>
      {({ title, connections, incidents }) => (
        <div class="stack">
          <div class="heading">
            <h1>{title}</h1>
            <span class="faint">{count(connections.total, "connection")}, the first on top</span>
            {hasHistory && <a href={link("/history", { search: title })}>Earlier runs</a>}
            {name === undefined && (
              <p class="faint">No name is known. Players who share this address are listed together.</p>
            )}
          </div>
          {incidents.length > 0 && <IncidentList incidents={incidents} />}
          <div class="card flush">
            <LongTable
              label="Connections"
              page={connections}
              paging={paging}
              columns={CONNECTION_COLUMNS}
              href={({ id }) => connectionLink(id)}
            />
          </div>
        </div>
      )}
    </Loaded>
  );
}
