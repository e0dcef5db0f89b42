// What a dropped log or a pasted line says, with its lines as evidence.

import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Explained, LogLine } from "../api-types";
import { useCapture } from "../daemon";
import { count, whole } from "../format";
import { explainLines, explained } from "../parts/upload";
import { FindingCard, VerdictCard } from "../parts/verdict";
import { useStore } from "../store";
import { connectionLink } from "./findings";

export function LogPage(): VNode {
  const [log, capture] = [useStore(explained), useCapture()];
  const text = useRef<HTMLTextAreaElement>(null);
  const submit = (event: Event): void => {
    event.preventDefault();
    explainLines(text.current?.value ?? "");
  };
  return (
    <>
      <div class="heading">
        <h1>{log?.report.name ?? "Log"}</h1>
        <span class="faint">
          {log?.report.writer && `A ${log.report.writer}'s log · `}
          {log?.report.libraries.join(", ")}
        </span>
      </div>
      <div class="stack">
        {log && <Entries {...log} />}
        {capture?.logs && (
          <section class="card" aria-label="Logs beside this capture">
            <h2>Logs beside this capture</h2>
            {capture.logs.map(({ name, summary }) => (
              <p key={name}>{summary}</p>
            ))}
          </section>
        )}
        <form class="card paste" onSubmit={submit}>
          <label for="lines">Paste lines from Unity's console or a log, or drop a Player.log on this page.</label>
          <textarea id="lines" ref={text} rows={6} spellcheck={false} required />
          <button>Explain</button>
        </form>
        {capture?.has_source === false && (
          <p class="hint">
            Start dropscope with <code>--source</code> and the root of your Unity project, and it names the ids and the
            fields in a log.
          </p>
        )}
      </div>
    </>
  );
}

function Entries({ report, relation }: Explained): VNode {
  return (
    <>
      {report.warnings.map((warning) => (
        <p key={warning} class="banner warning">
          {warning}
        </p>
      ))}
      <p role="status">{report.summary}</p>
      {relation && (
        <p class={relation.belongs === false ? "banner warning" : "links"}>
          <span>{relation.summary}</span>
          {relation.connections.map((id) => (
            <a key={id} href={connectionLink(id)}>
              Connection {id}
            </a>
          ))}
        </p>
      )}
      {report.drops.map((drop) => (
        <VerdictCard key={drop.lines[0]?.line} verdict={drop.end}>
          <Lines {...drop} />
        </VerdictCard>
      ))}
      {report.findings.map((finding) => (
        <FindingCard key={finding.id} finding={finding} connectionLink={connectionLink}>
          <Lines {...finding} />
        </FindingCard>
      ))}
    </>
  );
}

function Lines({ lines, count: times, last_line }: { lines: LogLine[]; count: number; last_line: number }): VNode {
  return (
    <>
      <ul class="evidence log-lines" aria-label="Evidence">
        {lines.map(({ line, text }, place) => (
          <li key={place}>
            <span class="time">Line {whole(line)}</span>
            <code>{text}</code>
          </li>
        ))}
      </ul>
      {times > 1 && (
        <p class="faint">
          {count(times, "time")}, the last at line {whole(last_line)}.
        </p>
      )}
    </>
  );
}
