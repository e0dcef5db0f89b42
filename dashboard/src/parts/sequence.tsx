// A connection's last moments, as arrows between its client and its server.

import { Fragment, type VNode } from "preact";
import type { Step } from "../api-types";
import { clock, count, shortName, span } from "../format";

/** A shorter wait between two steps is not worth a line. */
const NOTABLE_WAIT_S = 0.5;

interface Props {
  steps: Step[];
  href: (step: Step) => string;
  isSelected: (step: Step) => boolean;
}

export function Sequence({ steps, href, isSelected }: Props): VNode {
  return (
    <ol class={`sequence ${steps.some(({ ends }) => ends) ? "both-ends" : ""}`}>
      <li class="parties" aria-hidden="true">
        <span />
        <span>
          <b class="from-client">Client</b> <b class="from-server">Server</b>
        </span>
      </li>
      {steps.map((step, place) => (
        <Fragment key={place}>
          <Wait seconds={step.time - (steps[place - 1]?.time ?? step.time)} step={step} />
          <li>
            <span class="time">{clock(step.time, 3)}</span>
            <span class="between">
              <a
                class={`arrow by-${step.from} ${step.evidence === null ? "" : "cited"} ${step.ends?.is_lost ? "lost" : ""}`}
                href={href(step)}
                title={`From the ${step.from}, frame ${step.frame}`}
                aria-current={isSelected(step) || undefined}
              >
                {step.evidence ?? shortName(step.message?.name ?? "")}
                {step.evidence === null && <span class="faint"> {step.message?.content}</span>}
              </a>
            </span>
            {step.ends && (
              <span class={step.ends.is_lost ? "arrival lost" : "arrival"}>
                {step.ends.is_lost && "never arrived"}
                {step.ends.arrived !== null && `arrived in ${span(Math.max(0, step.ends.arrived - step.time))}`}
              </span>
            )}
          </li>
        </Fragment>
      ))}
    </ol>
  );
}

function Wait({ seconds, step }: { seconds: number; step: Step }): VNode | null {
  if (seconds < NOTABLE_WAIT_S) return null;
  const [[client, server], [clientLost, serverLost]] = [step.passed, step.ends?.passed_lost ?? [0, 0]];
  const from = (packets: number, lost: number, side: string): string =>
    `${packets > 0 ? count(packets, "packet") : "nothing"} from the ${side}` +
    (lost === 0 ? "" : ` (${lost === packets ? "all" : lost} lost)`);
  return (
    <li>
      <span />
      <span class={`between wait ${client === clientLost || server === serverLost ? "silent" : ""}`}>
        {span(seconds)}: {from(client, clientLost, "client")}, {from(server, serverLost, "server")}
      </span>
    </li>
  );
}
