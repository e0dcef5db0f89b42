// One connection of history: its stored verdict, and the way to its packets while they are kept.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Answer, apiUrl, send, useApi } from "../api";
import type { StoredDetail, Opened, Retained } from "../api-types";
import { refreshCaptures } from "../daemon";
import { dateAndClock } from "../format";
import { useDownload } from "../parts/download";
import { Figures } from "../parts/figures";
import { Parties } from "../parts/incidents";
import { Empty, Loaded } from "../parts/states";
import { FindingCard, VerdictCard } from "../parts/verdict";
import { link, numberParam } from "../route";
import { storedLink } from "./history";

const PACKETS: Record<Retained, string> = {
  all: "Its packets are kept.",
  part: "Only part of its packets is kept: its start, and its last minute if it ended badly.",
  none: "Its packets are no longer kept. The verdict is as it was stored.",
};

async function open(id: string, time?: number): Promise<Answer<Opened>> {
  const url = apiUrl(`/history/connections/${id}/open`, { capture: null, time });
  const answer = await send(url, { method: "POST" }, (response) => response.json() as Promise<Opened>);
  if (answer.data) await refreshCaptures();
  return answer;
}

export function StoredPage({ id }: { id: string }): VNode {
  const answer = useApi<StoredDetail>(`/history/connections/${id}`, { capture: null });
  return <Loaded answer={answer}>{(detail) => <Stored detail={detail} />}</Loaded>;
}

/** Has the packets replayed, and goes on to the ordinary page of a connection. */
export function OpeningPage({ id }: { id: string }): VNode {
  const [answer, setAnswer] = useState<Answer<Opened>>({});
  useEffect(() => void open(id, numberParam("time")).then(setAnswer), [id]);
  useEffect(() => {
    const { capture, connection, frame } = answer.data ?? {};
    if (capture !== undefined) location.replace(link(`/connections/${connection}`, { capture, stored: id, frame }));
  }, [id, answer]);
  if (answer.refusal) {
    return (
      <Empty title="Its packets cannot be opened">
        {answer.refusal.error}
        <span class="links">
          <a href={storedLink(Number(id))}>Back to its verdict</a>
        </span>
      </Empty>
    );
  }
  return <Loaded answer={answer}>{() => null}</Loaded>;
}

function Stored({ detail: { report, watch, findings, packets } }: { detail: StoredDetail }): VNode {
  const { id, stack, outcome, start, duration_s, end } = report;
  const download = useDownload(() => apiUrl(`/history/connections/${id}/pcapng`, { capture: null }));
  const messagesLink = (time?: number): string | undefined =>
    packets === "none" ? undefined : link(`/history/${id}/messages`, { time });
  return (
    <div class="stack">
      <div class="heading">
        <h1>
          <Parties report={report} />
        </h1>
        {packets !== "none" && (
          <div class="actions">
            <a class="button" href={messagesLink()}>
              Open message by message
            </a>
            {download.button}
          </div>
        )}
        <p class="faint">{`Connection ${id} of history · ${stack} · began ${dateAndClock(start)} · ${outcome}`}</p>
      </div>
      <p class={packets === "all" ? "faint" : "banner warning"}>{PACKETS[packets]}</p>
      {download.note}
      {end.cause === "open" && watch !== "live" ? (
        <section class="card verdict note" aria-label="Verdict">
          <h2>How it ended is not known</h2>
          <p>
            This player was connected when {watch === "interrupted" ? "dropscope was killed" : "the capture stopped"},
            at about {dateAndClock(start + duration_s)}.
          </p>
        </section>
      ) : (
        <VerdictCard
          verdict={end}
          frameLink={(frame) => messagesLink(end.evidence.find((one) => one.frame === frame)?.time)}
        />
      )}
      {findings.map(({ finding }) => (
        <FindingCard key={finding.id} finding={{ ...finding, frames: [] }} connectionLink={storedLink} />
      ))}
      <section class="card" aria-label="Link">
        <h2>Link</h2>
        <Figures report={report} />
      </section>
    </div>
  );
}
