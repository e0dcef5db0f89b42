// The HTML report: the dashboard's parts, over a snapshot.

import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Snapshot, Story } from "../api-types";
import { count, dateAndClock } from "../format";
import { Brand, ThemeButton } from "../parts/brand";
import { CONNECTION_COLUMNS } from "../parts/columns";
import { Figures } from "../parts/figures";
import { Inspector } from "../parts/inspector";
import { ConnectionCharts } from "../parts/link-charts";
import { LongTable } from "../parts/long-table";
import { Sequence } from "../parts/sequence";
import { Warnings } from "../parts/states";
import { Summary } from "../parts/summary";
import { FindingCard, VerdictCard } from "../parts/verdict";
import { link, numberParam, route } from "../route";
import { useStore } from "../store";

export function Report({
  snapshot: { capture, overview, connections, findings, stories },
}: {
  snapshot: Snapshot;
}): VNode {
  const { pathname } = useStore(route);
  useEffect(() => document.getElementById(pathname)?.scrollIntoView(), [pathname]);
  const storyLink = (id: number, frame?: number): string | undefined =>
    stories.some((story) => story.connection.id === id) ? link(`/connections/${id}`, { frame }) : undefined;
  return (
    <>
      <header class="bar">
        <Brand />
        <span class="capture faint">
          {count(capture.packets, "packet")}, up to {dateAndClock(capture.now)}
        </span>
        <ThemeButton />
      </header>
      <main class="stack">
        <h1>Report on {capture.name}</h1>
        <Warnings warnings={capture.warnings} />
        <Summary overview={overview} connectionLink={storyLink} findingsLink={() => link("/findings")} />
        {stories.map((story) => (
          <ConnectionStory key={story.connection.id} story={story} />
        ))}
        <h2 id="/findings">{count(findings.total, "finding")}</h2>
        {findings.items.map((finding) => (
          <FindingCard key={finding.id} finding={finding} connectionLink={storyLink} />
        ))}
        <h2>{count(connections.total, "connection")}, the gravest first</h2>
        <div class="card flush">
          <LongTable
            label="Connections"
            page={connections}
            columns={CONNECTION_COLUMNS}
            href={({ id }) => storyLink(id)}
          />
        </div>
      </main>
    </>
  );
}

function ConnectionStory({ story: { connection, steps, charts, details } }: { story: Story }): VNode {
  const { id, client, server, outcome, end } = connection;
  const path = `/connections/${id}`;
  const [frame, message] = route.value.pathname === path ? [numberParam("frame"), numberParam("message")] : [];
  const detail =
    details.find((one) => (message === undefined ? one.frame === frame : one.message?.index === message)) ??
    details.findLast((one) => one.message?.name === end.message) ??
    details.find((one) => one.frame === end.frames[0]);
  return (
    <article class="stack" id={path}>
      <h2>
        {client} <span class="faint">{`→ ${server}, ${outcome}`}</span>
      </h2>
      <div class="split">
        <div class="stack">
          <VerdictCard verdict={end} frameLink={(cited) => link(path, { frame: cited })} />
          <div class="card">
            <Sequence
              steps={steps}
              href={(step) => link(path, { frame: step.frame, message: step.message?.index })}
              isSelected={(step) => step.frame === detail?.frame && step.message?.index === detail.message?.index}
            />
          </div>
          <div class="card">
            <ConnectionCharts series={charts} />
            <Figures report={connection} />
          </div>
        </div>
        {detail && (
          <div class="card inspector" tabIndex={0}>
            <Inspector key={detail} detail={detail} />
          </div>
        )}
      </div>
    </article>
  );
}
