// What is wrong, in sentences, and the whole capture over time.

import type { VNode } from "preact";
import type { Overview } from "../api-types";
import { count, shortName, whole } from "../format";
import { troubleSentence } from "../words";
import { Badge, toneOf } from "./badge";
import { Chart } from "./chart";
import { Lanes } from "./lanes";
import { LossChart, RoundTripChart, TrafficChart } from "./link-charts";

interface Props {
  overview: Overview;
  connectionLink: (id: number) => string | undefined;
  findingsLink: (rule: string) => string;
}

export function Summary({ overview, connectionLink, findingsLink }: Props): VNode {
  const { troubles, concerns, series, players } = overview;
  return (
    <div class="stack">
      <ul class="card troubles" aria-label="What is wrong">
        {troubles.map((trouble) => (
          <li key={trouble.latest.id}>
            <Badge tone={toneOf(trouble.latest.end)} text={trouble.latest.end.cause} />
            <a href={connectionLink(trouble.latest.id)}>{troubleSentence(trouble)}</a>
            <p>
              <b>{trouble.latest.end.confidence}:</b> {trouble.latest.end.summary}
            </p>
          </li>
        ))}
        {concerns.map(({ count: findings, gravest: { id, rule, severity, message, summary } }) => (
          <li key={`finding ${id}`}>
            <Badge tone={severity} text={rule} />
            <a href={findingsLink(rule)}>
              {rule.charAt(0).toUpperCase() + rule.slice(1).replaceAll("-", " ")}
              {message && ` on ${shortName(message)}`}
              {findings > 1 && `: ${count(findings, "finding")}`}
            </a>
            <p>{summary}</p>
          </li>
        ))}
        {troubles.length + concerns.length === 0 && (
          <li>
            <Badge tone="fine" text="healthy" />
            <b>Nobody was dropped, and nothing looks wrong</b>
          </li>
        )}
      </ul>
      <section class="card" aria-label="Timeline">
        <h2>Timeline</h2>
        <Lanes overview={overview} href={connectionLink} />
      </section>
      <section class="card chart-grid" aria-label="All connections together">
        <Chart
          title="Players"
          time={series.time}
          lines={[{ label: "connected", values: players, colour: "--accent" }]}
          format={whole}
          isCount
        />
        <TrafficChart series={series} />
        <RoundTripChart series={series} />
        <LossChart series={series} />
      </section>
    </div>
  );
}
