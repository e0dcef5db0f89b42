// A field tree and its bytes, each lighting up the other.

import type { VNode } from "preact";
import type { Node } from "../api-types";
import { count } from "../format";

const BYTES_A_ROW = 16;

export interface Light {
  node: Node | undefined;
  set: (node: Node | undefined) => void;
}

/** A group that has a value to show on one line starts folded. */
export function FieldTree({ nodes, light }: { nodes: Node[]; light: Light }): VNode {
  return (
    <ul class="fields">
      {nodes.map((node, place) => {
        const shine = (): void => light.set(node);
        const row = { class: light.node === node ? "field lit" : "field", onMouseEnter: shine, onFocus: shine };
        const text = (
          <>
            <span class="name">{node.name}</span> <span class="value">{node.value}</span>
          </>
        );
        return (
          <li key={place}>
            {node.children.length === 0 ? (
              <div {...row} tabIndex={0}>
                {text}
              </div>
            ) : (
              <details open={node.value === ""}>
                <summary {...row} class={`${row.class} ${holds(node, light.node) ? "holds-lit" : ""}`}>
                  {text}
                </summary>
                <FieldTree nodes={node.children} light={light} />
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

interface HexProps {
  hex: string;
  /** That of the whole, of which `hex` may be only the start. */
  size: number;
  nodes: Node[];
  light: Light;
  /** Where a reader stops. At the very end, it stands for bytes that are missing. */
  stop?: number;
}

export function Hex({ hex, size, nodes, light, stop }: HexProps): VNode {
  const bytes: string[] = hex.match(/../g) ?? [];
  if (stop === size && bytes.length === size) bytes.push("??");
  const cell = (offset: number, text: string): VNode => {
    const isLit = light.node !== undefined && light.node.start <= offset && offset < light.node.end;
    const marks = `${isLit ? "lit" : ""} ${stop !== undefined && offset >= stop ? "stop" : ""}`;
    return (
      <span key={offset} class={marks} onMouseEnter={() => light.set(fieldAt(nodes, offset))}>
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
    <div class="hex" role="group" aria-label="Bytes" tabIndex={0}>
      {Array.from({ length: Math.ceil(bytes.length / BYTES_A_ROW) }, (_, line) => row(line * BYTES_A_ROW))}
      {size > bytes.length && <p class="faint">and {count(size - bytes.length, "more byte")}</p>}
    </div>
  );
}
