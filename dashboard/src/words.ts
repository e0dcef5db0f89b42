// Verdicts in a gameplay programmer's words.

import type { Cause, Confidence, ConnectionReport, Trouble } from "./api-types";
import { clock, count, dateAndClock, shortName } from "./format";

interface CauseWords {
  title: string;
  /** Completes "3 players …". */
  befell: string;
}

export const CAUSES: Record<Cause, CauseWords> = {
  open: { title: "Still connected", befell: "connected" },
  quit: { title: "Left on purpose", befell: "left" },
  timeout: { title: "Timed out", befell: "timed out" },
  "payload-mismatch": { title: "The builds disagree on a message", befell: "dropped" },
  "unknown-message": { title: "The receiver has no handler for a message", befell: "dropped" },
  "handler-exception": { title: "A handler threw an exception", befell: "dropped" },
  unauthenticated: { title: "A message came before the login", befell: "dropped before the login" },
  refused: { title: "The server turned the player down", befell: "turned down" },
  "no-answer": { title: "The server never answered", befell: "got no answer" },
  "dead-link": { title: "A reliable message ran out of resends", befell: "lost to a dead link" },
  choked: { title: "A send or receive queue overflowed", befell: "lost to a full queue" },
  oversize: { title: "A message was too large", befell: "lost to a message that was too large" },
  "protocol-error": { title: "The transport got bytes that it cannot accept", befell: "lost to a protocol error" },
  reset: { title: "One side vanished without a goodbye", befell: "lost to a crash or reset" },
  "address-change": { title: "The player's address changed", befell: "lost to a change of address" },
  "mtu-black-hole": { title: "Large packets vanish on the way", befell: "lost to a path that drops large packets" },
  unknown: { title: "The packets do not say why", befell: "lost for a reason that does not show" },
};

export const CONFIDENCES: Record<Confidence, string> = {
  certain: "The packets prove it.",
  likely: "Other stories fit too.",
  possible: "Only a lead.",
};

export function troubleSentence({ count: players, since, build, latest: { end } }: Trouble): string {
  const culprit = end.message === null ? "" : ` by ${shortName(end.message)}`;
  const silent = end.cause === "timeout" && end.silent !== null ? `: the ${end.silent} went silent` : "";
  const builds = build === null || end.message === null ? "" : `, ${players > 1 ? "all on" : "on"} build ${build}`;
  const when = `${players > 1 ? "since" : "at"} ${clock(since)}`;
  return `${count(players, "player")} ${CAUSES[end.cause].befell}${culprit} ${when}${builds}${silent}`;
}

/** For a bug report. Text from the wire stays text there too. */
export function markdown({ client, server, stack, outcome, start, duration_s, end }: ConnectionReport): string {
  const plain = (text: string): string => text.replace(/[\\`*_[\]<>|~&@!#]/g, "\\$&").replace(/\s+/g, " ");
  const blocks = [
    `**${CAUSES[end.cause].title}** (\`${end.cause}\`, ${end.confidence})`,
    plain(`${client} → ${server}, ${stack}: ${outcome}, on ${dateAndClock(start + duration_s)}.`),
    plain(end.summary),
    end.details.map((line) => `    ${line.replace(/[\r\n]/g, " ")}`).join("\n"),
    end.evidence.map(({ frame, time, text }) => `- ${clock(time, 3)}, frame ${frame}: ${plain(text)}`).join("\n"),
    end.also.length > 0 ? `Also fits: ${end.also.join(", ")}.` : "",
    end.advice && `**What to do:** ${plain(end.advice)}`,
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
