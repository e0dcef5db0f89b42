// A field tree and its bytes, each highlighting the other.

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Node } from "../api-types";
import { count } from "../format";

const BYTES_A_ROW = 16;

export interface Highlight {
  node: Node | undefined;
  set: (node: Node | undefined) => void;
}

/** Holds which field is highlighted, for trees and bytes that belong together. */
export function Highlighting({ children }: { children: (highlight: Highlight) => VNode }): VNode {
  const [node, set] = useState<Node>();
  return children({ node, set });
}

/** A group that has a value to show on one line starts folded. */
export function FieldTree({ nodes, highlight }: { nodes: Node[]; highlight: Highlight }): VNode {
  return (
    <ul class="fields">
      {nodes.map((node, place) => {
        const point = (): void => highlight.set(node);
        const row = { class: highlight.node === node ? "field lit" : "field", onMouseEnter: point, onFocus: point };
        const text = (
          <>
            <span class="name">{node.name}</span> <span class="value">{node.value}</span>
          </>
        );
        return (
          <li key={place}>
            {node.children.length === 0 && node.whole === null ? (
              <div {...row} tabIndex={0}>
                {text}
              </div>
            ) : (
              <details open={node.value === ""}>
                <summary {...row} class={`${row.class} ${holds(node, highlight.node) ? "holds-lit" : ""}`}>
                  {text}
                </summary>
                {node.whole === null ? (
                  <FieldTree nodes={node.children} highlight={highlight} />
                ) : (
                  <pre class="whole" tabIndex={0}>
                    {node.whole}
                  </pre>
                )}
              </details>
            )}
          </li>
        );
      })}
    </ul>
  );
}

function holds(group: Node, node: Node | undefined): boolean {
  return group.children.some((child) => child === node || holds(child, node));
}

/** The narrowest field that a byte belongs to; of equals, the last. */
function fieldAt(nodes: Node[], offset: number): Node | undefined {
  const around = nodes.flatMap((node) => [node, fieldAt(node.children, offset) ?? []].flat());
  const width = (node: Node): number => node.end - node.start;
  return around
    .filter(({ start, end }) => start <= offset && offset < end)
    .reduce<Node | undefined>((best, node) => (best && width(best) < width(node) ? best : node), undefined);
}

/** Scrolls only the box, since the pointer must stay on its field. */
function reveal(box: HTMLElement): void {
  const lit = box.querySelectorAll(".digits .lit");
  const [view, first, last] = [box, lit[0], lit[lit.length - 1]].map((element) => element?.getBoundingClientRect());
  if (view && first && last && !box.matches(":hover") && (first.top < view.top || last.bottom > view.bottom)) {
    box.scrollTop += first.top - view.top - first.height;
  }
}

interface HexProps {
  hex: string;
  /** That of the whole, of which `hex` may be only the start. */
  size: number;
  nodes: Node[];
  highlight: Highlight;
  /** Where a reader stops. At the very end, it stands for bytes that are missing. */
  stop?: number;
}

export function Hex({ hex, size, nodes, highlight, stop }: HexProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => reveal(box.current!), [highlight.node]);
  const bytes: string[] = hex.match(/../g) ?? [];
  if (stop === size && bytes.length === size) bytes.push("??");
  const cell = (offset: number, text: string): VNode => {
    const isLit = highlight.node !== undefined && highlight.node.start <= offset && offset < highlight.node.end;
    const marks = `${isLit ? "lit" : ""} ${stop !== undefined && offset >= stop ? "stop" : ""}`;
    return (
      <span key={offset} class={marks} onMouseEnter={() => highlight.set(fieldAt(nodes, offset))}>
        {text}
      </span>
    );
  };
  const row = (start: number): VNode => {
    const own = bytes.slice(start, start + BYTES_A_ROW);
    const letter = (byte: string): string => String.fromCharCode(Number.parseInt(byte, 16)).replace(/[^ -~]/, "·");
    return (
      <div key={start}>
        <span class="offset">{start}</span>
        <span class="digits">{own.map((byte, place) => cell(start + place, byte))}</span>
        <span class="letters" aria-hidden="true">
          {own.map((byte, place) => cell(start + place, letter(byte)))}
        </span>
      </div>
    );
  };
  return (
    <div class="hex" ref={box} role="group" aria-label="Bytes" tabIndex={0}>
      {Array.from({ length: Math.ceil(bytes.length / BYTES_A_ROW) }, (_, line) => row(line * BYTES_A_ROW))}
      {size > bytes.length && <p class="faint">and {count(size - bytes.length, "more byte")}</p>}
    </div>
  );
}
