// One connection of history: its stored verdict, and the way to its packets while they are kept.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Answer, apiUrl, useApi } from "../api";
import type { Dossier, Opened, Refusal, Retained } from "../api-types";
import { dateAndClock } from "../format";
import { Figures } from "../parts/figures";
import { Loaded } from "../parts/states";
import { FindingCard, VerdictCard } from "../parts/verdict";
import { link, numberParam } from "../route";
import { storedLink } from "./history";

const PACKETS: Record<Retained, string> = {
  all: "Its packets are kept.",
  part: "Only part of its packets is kept: its start, and its last minute if it ended badly.",
  none: "Its packets are no longer kept. The verdict is as it was stored.",
};

async function open(id: string | number, time?: number): Promise<Answer<Opened>> {
  const response = await fetch(apiUrl(`/history/connections/${id}/open`, { capture: null, time }), { method: "POST" });
  const body: unknown = await response.json();
  return response.ok ? { data: body as Opened } : { refusal: body as Refusal };
}

export function StoredPage({ id }: { id: string }): VNode {
  const answer = useApi<Dossier>(`/history/connections/${id}`, { capture: null });
  return <Loaded answer={answer}>{(dossier) => <Stored dossier={dossier} />}</Loaded>;
}

/** Has the packets replayed, and makes way for the ordinary page of a connection. */
export function OpeningPage({ id }: { id: string }): VNode {
  const [answer, setAnswer] = useState<Answer<Opened>>({});
  useEffect(() => void open(id, numberParam("time")).then(setAnswer), [id]);
  useEffect(() => {
    const { capture, connection, frame } = answer.data ?? {};
    if (capture !== undefined) location.replace(link(`/connections/${connection}`, { capture, frame }));
  }, [answer]);
  return <Loaded answer={answer}>{() => null}</Loaded>;
}

function Stored({ dossier: { report, watch, findings, packets } }: { dossier: Dossier }): VNode {
  const { id, client, server, stack, outcome, start, duration_s, end } = report;
  const [refusal, setRefusal] = useState<Refusal>();
  const messagesLink = (time?: number): string | undefined =>
    packets === "none" ? undefined : link(`/history/${id}/messages`, { time });
  const download = async (): Promise<void> => {
    const { data, refusal: refused } = await open(id);
    setRefusal(refused);
    if (data) location.assign(apiUrl(`/connections/${data.connection}/pcapng`, { capture: data.capture }));
  };
  return (
    <div class="stack">
      <div class="heading">
        <h1>
          {client} <span class="faint">→ {server}</span>
        </h1>
        {packets !== "none" && (
          <div class="actions">
            <a class="button" href={messagesLink()}>
              Open message by message
            </a>
            <button onClick={download}>Download pcapng</button>
          </div>
        )}
        <p class="faint">{`Connection ${id} of history · ${stack} · began ${dateAndClock(start)} · ${outcome}`}</p>
      </div>
      <p class={packets === "all" && !refusal ? "faint" : "banner warning"}>{refusal?.error ?? PACKETS[packets]}</p>
      {end.cause === "open" && watch !== "live" && (
        <p class="banner warning">
          This player was still connected when dropscope {watch === "interrupted" ? "was killed" : "last saw it"}, at
          about {dateAndClock(start + duration_s)}. How the connection ended is not known.
        </p>
      )}
      <VerdictCard
        verdict={end}
        frameLink={(frame) => messagesLink(end.evidence.find((one) => one.frame === frame)?.time)}
      />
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
