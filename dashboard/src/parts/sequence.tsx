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
    <ol class="sequence">
      <li class="parties" aria-hidden="true">
        <span />
        <span>
          <b class="from-client">Client</b> <b class="from-server">Server</b>
        </span>
      </li>
      {steps.map((step, place) => (
        <Fragment key={place}>
          <Wait seconds={step.time - (steps[place - 1]?.time ?? step.time)} passed={step.passed} />
          <li>
            <span class="time">{clock(step.time, 3)}</span>
            <span class="between">
              <a
                class={`arrow by-${step.from} ${step.evidence === null ? "" : "cited"}`}
                href={href(step)}
                title={`From the ${step.from}, frame ${step.frame}`}
                aria-current={isSelected(step) || undefined}
              >
                {step.evidence ?? shortName(step.message?.name ?? "")}
                {step.evidence === null && <span class="faint"> {step.message?.content}</span>}
              </a>
            </span>
          </li>
        </Fragment>
      ))}
    </ol>
  );
}

function Wait({ seconds, passed: [client, server] }: { seconds: number; passed: Step["passed"] }): VNode | null {
  if (seconds < NOTABLE_WAIT_S) return null;
  const from = (packets: number, side: string): string =>
    `${packets > 0 ? count(packets, "packet") : "nothing"} from the ${side}`;
  return (
    <li>
      <span />
      <span class={`between wait ${client === 0 || server === 0 ? "silent" : ""}`}>
        {span(seconds)}: {from(client, "client")}, {from(server, "server")}
      </span>
    </li>
  );
}
