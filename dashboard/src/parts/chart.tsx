// One chart over time. All charts on a page share their cursor, and dragging across one selects a span.

import { type VNode, createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { FaultSpan } from "../api-types";
import { clock, dayAndMinute } from "../format";
import { useStore } from "../store";
import { colour, theme } from "../theme";

const HEIGHT = 112;
const DASHES = { solid: [], dashed: [6, 3], dotted: [2, 3] };

export interface Line {
  label: string;
  values: (number | null)[];
  /** The name of a custom property. */
  colour: string;
  stroke?: keyof typeof DASHES;
}

/** The proxy's faults, which every chart below shades. */
export const ChartFaults = createContext<FaultSpan[]>([]);

export type Zoom = (from: number, to: number) => void;

interface Props {
  title: string;
  time: number[];
  lines: Line[];
  format: (value: number) => string;
  /** Counts are drawn as steps, on an axis of whole numbers. */
  isCount?: boolean;
  /** The axis reaches at least this far, so that noise looks small. */
  least?: number;
  onZoom?: Zoom;
  /** A span to show as selected. */
  marked?: [number, number];
}

export function Chart(props: Props): VNode {
  const { title, time, lines, format, marked } = props;
  const holder = useRef<HTMLDivElement>(null);
  const [plot, setPlot] = useState<uPlot>();
  const [pointed, setPointed] = useState<number | null>();
  const faults = useContext(ChartFaults).filter(
    ({ from, to }) => from !== null && from <= time.at(-1)! && (to ?? Infinity) >= time[0]!,
  );
  const latestRef = useRef({ ...props, faults });
  useEffect(() => void (latestRef.current = { ...props, faults }));
  const look = `${useStore(theme)} ${lines.map((line) => line.label)}`;

  useEffect(() => {
    const element = holder.current!;
    const zoom: Zoom = (from, to) => latestRef.current.onZoom?.(from, to);
    const made = new uPlot(
      { ...options(latestRef.current, zoom, setPointed), width: element.clientWidth },
      [[]],
      element,
    );
    made.hooks.drawClear = [() => shade(made, latestRef.current.faults)];
    const resizing = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    setPlot(made);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [look]);
  useEffect(() => {
    plot?.batch(() => plot.setData([time, ...lines.map((line) => line.values)]));
    const [left = 0, right = 0] = marked?.map((at) => plot?.valToPos(at, "x")) ?? [];
    plot?.setSelect({ left, width: right - left, top: 0, height: plot.over.clientHeight }, false);
  }, [plot, time, lines, marked]);

  const peaks = lines.map(({ label, values }) => `${label} up to ${format(Math.max(0, ...values.map(Number)))}`);
  return (
    <figure class="chart">
      <figcaption>
        <b>{title}</b>
        {lines.map((line) => {
          const value = line.values[pointed ?? -1];
          return (
            <span key={line.label} class="key">
              <i style={{ borderTop: `2px ${line.stroke ?? "solid"} var(${line.colour})` }} />
              {line.label} {typeof value === "number" && <b>{format(value)}</b>}
            </span>
          );
        })}
        {faults.length > 0 && (
          <span class="key" title={faults.map(({ fault }) => fault).join("\n")}>
            <i class="band" /> fault on
          </span>
        )}
      </figcaption>
      <div
        ref={holder}
        role="img"
        aria-label={`${title}: ${[...peaks, ...faults.map(({ fault }) => `fault ${fault}`)].join(", ")}`}
      />
    </figure>
  );
}

function shade(plot: uPlot, faults: FaultSpan[]): void {
  const { ctx, bbox } = plot;
  const place = (at: number): number =>
    Math.min(Math.max(plot.valToPos(at, "x", true), bbox.left), bbox.left + bbox.width);
  ctx.save();
  [ctx.fillStyle, ctx.globalAlpha] = [colour("--warning"), 0.16];
  for (const { from, to } of faults) {
    const left = place(from!);
    ctx.fillRect(left, bbox.top, Math.max(2, place(to ?? Infinity) - left), bbox.height);
  }
  ctx.restore();
}

function options(
  { lines, format, isCount, least = 2, onZoom }: Props,
  zoom: Zoom,
  point: (index: number | null | undefined) => void,
): Omit<uPlot.Options, "width"> {
  const grid = { stroke: colour("--line"), width: 1 };
  const axis = { stroke: colour("--faint"), font: `11px ${colour("--font")}`, grid, ticks: { show: false }, gap: 4 };
  const endDrag = (plot: uPlot): void => {
    const { left, width } = plot.select;
    if (width > 4) zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  };
  return {
    height: HEIGHT,
    padding: [8, 30, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      sync: { key: "page", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
      drag: { x: onZoom !== undefined, y: false, setScale: false },
    },
    scales: { y: { range: (_, __, most) => [0, Math.max(most * 1.1, least)] } },
    axes: [
      {
        ...axis,
        size: 22,
        space: 96,
        values: (_, times, __, ___, step) =>
          times.map((at) => (step >= 3600 ? dayAndMinute(at) : clock(at, step < 0.1 ? 3 : step < 1 ? 1 : 0))),
      },
      {
        ...axis,
        size: 66,
        space: 26,
        values: (_, values) => values.map((value) => (value === 0 ? "0" : format(value))),
        ...(isCount && { incrs: [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((unit) => [unit, 2 * unit, 5 * unit]) }),
      },
    ],
    series: [
      {},
      ...lines.map((line) => ({
        stroke: colour(line.colour),
        width: 1.5,
        dash: DASHES[line.stroke ?? "solid"],
        points: { show: false },
        ...(isCount && { paths: uPlot.paths.stepped?.({ align: 1 }) }),
      })),
    ],
    hooks: { setSelect: [endDrag], setCursor: [(plot) => point(plot.cursor.idx)] },
  };
}
