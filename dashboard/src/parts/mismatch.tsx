// The sender's and the receiver's shapes, side by side over the same bytes.

import type { VNode } from "preact";
import type { Comparison, ShapeReading, Side } from "../api-types";
import { FieldTree, Hex, type Light } from "./bytes";

export function Mismatch({ comparison, from, light }: { comparison: Comparison; from: Side; light: Light }): VNode {
  const { hex, size, sender, receiver } = comparison;
  const to = from === "client" ? "server" : "client";
  const nodes = [sender, receiver].flatMap((reading) => reading?.nodes ?? []);
  return (
    <section class="mismatch" aria-label="Mismatch">
      <div class="sides">
        <Shape title={`The ${from} wrote`} reading={sender} light={light} absent="Its build's source was not given." />
        <Shape
          title={`The ${to} reads`}
          reading={receiver}
          light={light}
          absent="Its build has nothing of this name."
        />
      </div>
      <Hex hex={hex} size={size} nodes={nodes} light={light} stop={receiver?.stop?.offset} />
    </section>
  );
}

interface ShapeProps {
  title: string;
  reading: ShapeReading | null;
  absent: string;
  light: Light;
}

function Shape({ title, reading, absent, light }: ShapeProps): VNode {
  const stop = reading?.stop;
  return (
    <div>
      <h3>{title}</h3>
      {reading === null ? (
        <p class="faint">{absent}</p>
      ) : (
        <>
          <code class="shape">{reading.shape}</code>
          <Place {...reading} />
          <FieldTree nodes={reading.nodes} light={light} />
          {stop && (
            <div class="stopped">
              <span aria-hidden="true">✕</span> <b>{stop.field ?? "The end"}</b> at byte {stop.offset}: {stop.problem}
              <Place build={reading.build} file={stop.file} line={stop.line} />
            </div>
          )}
        </>
      )}
    </div>
  );
}

export function Place({ build, file, line }: { build: string; file: string; line: number }): VNode {
  return <code class="place">{`${build}/${file}:${line}`}</code>;
}
