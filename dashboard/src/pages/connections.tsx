import type { VNode } from "preact";
import { useApi } from "../api";
import type { ConnectionReport, Connections } from "../api-types";
import { useCapture } from "../daemon";
import { count } from "../format";
import { CONNECTION_COLUMNS } from "../parts/columns";
import { FilterBox } from "../parts/filter-box";
import { type Column, LongTable, usePaging } from "../parts/long-table";
import { Empty, Loaded } from "../parts/states";
import { link, linkWith, param } from "../route";
import { NoConnections } from "./overview";

const SHORTCUTS = { All: "", Open: 'cause == "open"', Ended: 'cause != "open"', Dropped: 'severity == "error"' };

export function ConnectionsPage(): VNode {
  const [paging, capture] = [usePaging(), useCapture()];
  const [filter, sort, descending] = [param("filter") ?? "", param("sort") ?? "start", param("descending") === "true"];
  const { data, refusal } = useApi<Connections>("/connections", {
    filter,
    sort,
    descending,
    ...paging.params,
  });
  const columns = CONNECTION_COLUMNS.map((column): Column<ConnectionReport> => ({
    ...column,
    title: (
      <a href={linkWith({ sort: column.key, descending: (column.key === sort && !descending) || null })}>
        {column.title}
      </a>
    ),
    sorted: column.key === sort ? (descending ? "descending" : "ascending") : undefined,
  }));
  return (
    <>
      <div class="heading">
        <h1>Connections</h1>
        <span class="faint">{data && count(data.total, "connection")}</span>
        <nav class="choices" aria-label="Common filters">
          {Object.entries(SHORTCUTS).map(([name, text]) => (
            <a key={name} href={linkWith({ filter: text })} aria-current={text === filter || undefined}>
              {name}
            </a>
          ))}
        </nav>
      </div>
      <FilterBox
        label="Filter connections"
        example='cause == "timeout" && rtt > 100'
        refusal={refusal}
        readAs={data?.read_as}
      />
      {!data && !refusal && <Loaded answer={{}}>{() => null}</Loaded>}
      {data && data.total > 0 && (
        <div class="card flush tall" key={filter}>
          <LongTable
            label="Connections"
            page={data}
            paging={paging}
            columns={columns}
            href={({ id }) =>
              link(
                `/connections/${id}`,
                data.filters_messages ? { filter, routine: true, from: param("from"), to: param("to") } : {},
              )
            }
          />
        </div>
      )}
      {data?.total === 0 &&
        (filter ? (
          <Empty title="No connection matches">Change the filter, or choose All.</Empty>
        ) : (
          <NoConnections capture={capture} />
        ))}
    </>
  );
}
