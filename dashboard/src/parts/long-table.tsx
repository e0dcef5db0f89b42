// A table of any length, which draws and asks for only the rows in view.

import { Virtualizer, elementScroll, observeElementOffset, observeElementRect } from "@tanstack/virtual-core";
import type { ComponentChildren, TargetedKeyboardEvent, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Page } from "../api-types";
import { go } from "../route";

const ROW_HEIGHT = 30;
const STEP = 50;
/** A step above the rows in view, and enough below them for a tall screen. */
const ROWS_ASKED = 4 * STEP;

export interface Column<T> {
  title: ComponentChildren;
  /** In pixels. Columns without one share what is left. */
  width?: number;
  isNumber?: boolean;
  /** Left out in a narrow window. */
  isMinor?: boolean;
  sorted?: "ascending" | "descending";
  cell: (item: T) => ComponentChildren;
}

export interface Paging {
  params: { offset: number; limit: number };
  setOffset: (offset: number) => void;
}

export function usePaging(): Paging {
  const [offset, setOffset] = useState(0);
  return { params: { offset, limit: ROWS_ASKED }, setOffset };
}

interface Props<T> {
  label: string;
  page: Page<T>;
  /** Absent where `page` holds all that there is to show. */
  paging?: Paging;
  /** The first one's cell is the row's link. */
  columns: Column<T>[];
  href: (item: T) => string | undefined;
  /** Where a row can be selected, the arrow keys select as they move. */
  isSelected?: (item: T) => boolean;
  /** A row to bring into view. */
  reveal?: number;
}

export function LongTable<T>({ label, page, paging, columns, href, isSelected, reveal }: Props<T>): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer(paging ? page.total : page.items.length, () => scroller.current);
  const rows = virtualizer.getVirtualItems();
  const offset = Math.max(0, Math.floor((rows[0]?.index ?? 0) / STEP) - 1) * STEP;
  const setOffset = paging?.setOffset;
  useEffect(() => setOffset?.(offset), [setOffset, offset]);
  useEffect(() => {
    if (reveal !== undefined) virtualizer.scrollToIndex(reveal);
  }, [virtualizer, reveal]);

  const move = (event: TargetedKeyboardEvent<HTMLElement>): void => {
    const row = (event.target as HTMLElement).closest("tr");
    const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key]?.querySelector(
      "a",
    );
    if (!next) return;
    event.preventDefault();
    next.focus();
    if (isSelected) location.replace(next.href);
  };
  const line = (index: number): VNode => {
    const item = page.items[index - page.offset];
    if (item === undefined) return <tr key={index} class="pending" aria-hidden="true" />;
    const target = href(item);
    return (
      <tr
        key={index}
        aria-rowindex={index + 2}
        aria-current={isSelected?.(item) || undefined}
        onClick={(event) => target && !(event.target as HTMLElement).closest("a") && go(target)}
      >
        {columns.map(({ cell, ...kind }, place) => (
          <td key={place} class={classOf(kind)}>
            {place === 0 && target ? <a href={target}>{cell(item)}</a> : cell(item)}
          </td>
        ))}
      </tr>
    );
  };
  return (
    <div class="long-table" ref={scroller} role="region" aria-label={label} tabIndex={0} onKeyDown={move}>
      <table aria-rowcount={page.total + 1}>
        <thead>
          <tr>
            {columns.map(({ title, width, sorted, ...kind }, place) => (
              <th key={place} style={{ width: width && `${width}px` }} class={classOf(kind)} aria-sort={sorted}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden="true" style={{ height: `${rows[0]?.start ?? 0}px` }} />
          {rows.map(({ index }) => line(index))}
          <tr aria-hidden="true" style={{ height: `${virtualizer.getTotalSize() - (rows.at(-1)?.end ?? 0)}px` }} />
        </tbody>
      </table>
    </div>
  );
}

function classOf({ isNumber, isMinor }: { isNumber?: boolean; isMinor?: boolean }): string {
  return `${isNumber ? "number" : ""} ${isMinor ? "minor" : ""}`;
}

function useVirtualizer(count: number, getScrollElement: () => Element | null): Virtualizer<Element, Element> {
  const [, setChanges] = useState(0);
  const options = {
    count,
    getScrollElement,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
    // The header row pushes the rows down.
    scrollPaddingEnd: 2 * ROW_HEIGHT,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => setChanges((changes) => changes + 1),
  };
  const [virtualizer] = useState(() => new Virtualizer<Element, Element>(options));
  virtualizer.setOptions(options);
  useLayoutEffect(() => virtualizer._didMount(), [virtualizer]);
  useLayoutEffect(() => virtualizer._willUpdate());
  return virtualizer;
}
