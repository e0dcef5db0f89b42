// An input for the filter language, which completes names and values, and points at an error's column.

import type { TargetedKeyboardEvent, VNode } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import { useApi } from "../api";
import type { FilterName, Refusal } from "../api-types";
import { go, linkWith, param } from "../route";

const SUGGESTIONS_SHOWN = 10;
/** A name, its comparison, and what has been typed of a value. */
const AT_VALUE = /([\w.]+)\s*(?:==|!=|\s+in\s*\{(?:[^}]*[\s,])?)\s*("?[\w.+-]*)$/;
const AT_NAME = /(?:^|&&|\|\||[(!]|\b(?:and|or|not)\s)\s*([\w.]*)$/;

interface Suggestion {
  label: string;
  about: string;
  /** The whole filter, once it is accepted. */
  completed: string;
}

function suggest(text: string, names: FilterName[]): Suggestion[] {
  const [, field, value] = AT_VALUE.exec(text) ?? [];
  const typed = value ?? AT_NAME.exec(text)?.[1];
  if (typed === undefined) return [];
  const values = names.find(({ name }) => name === field)?.values ?? [];
  const choices = value === undefined ? names : values.map((one) => ({ name: `"${one}"`, about: "" }));
  const [start, sought] = [text.slice(0, text.length - typed.length), typed.replace('"', "").toLowerCase()];
  const place = (name: string): number => name.toLowerCase().indexOf(sought);
  return choices
    .filter(({ name }) => place(name) >= 0)
    .toSorted((a, b) => place(a.name) - place(b.name))
    .slice(0, SUGGESTIONS_SHOWN)
    .map(({ name, about }) => ({ label: name, about, completed: `${start}${name} ` }));
}

interface Props {
  label: string;
  example: string;
  refusal?: Refusal;
  /** The filter that plain words were taken for. */
  readAs?: string | null;
}

/** Keeps its filter in the URL. */
export function FilterBox({ label, example, refusal, readAs }: Props): VNode {
  const applied = param("filter") ?? "";
  const [text, setText] = useState(applied);
  /** Absent while the list is closed, and -1 while nothing in it is chosen. */
  const [active, setActive] = useState<number>();
  useEffect(() => setText(applied), [applied]);
  const names = useApi<FilterName[]>(active === undefined ? undefined : "/filter/names").data ?? [];
  const [suggestions, id] = [active === undefined ? [] : suggest(text, names), useId()];

  const edit = (edited: string): void => {
    setText(edited);
    setActive(-1);
  };
  const press = (event: TargetedKeyboardEvent<HTMLInputElement>): void => {
    const chosen = suggestions[active ?? -1];
    if (event.key === "ArrowDown") setActive(Math.min((active ?? -2) + 1, suggestions.length - 1));
    else if (event.key === "ArrowUp") setActive(Math.max((active ?? 0) - 1, -1));
    else if (event.key === "Escape") setActive(undefined);
    else if (event.key === "Enter" && chosen) edit(chosen.completed);
    else if (event.key === "Enter") {
      setActive(undefined);
      go(linkWith({ filter: text.trim() }));
    } else return;
    event.preventDefault();
  };
  return (
    <div class="filter">
      <input
        role="combobox"
        aria-label={label}
        aria-expanded={suggestions.length > 0}
        aria-controls={id}
        aria-activedescendant={suggestions[active ?? -1] ? `${id}-${active}` : undefined}
        aria-invalid={refusal !== undefined}
        placeholder={`A name, or a filter such as ${example}`}
        spellcheck={false}
        autocomplete="off"
        value={text}
        onInput={(event) => edit(event.currentTarget.value)}
        onClick={() => setActive(-1)}
        onBlur={() => setActive(undefined)}
        onKeyDown={press}
      />
      <ul
        id={id}
        role="listbox"
        aria-label="Completions"
        hidden={suggestions.length === 0}
        onMouseDown={(event) => event.preventDefault()}
      >
        {suggestions.map(({ label: name, about, completed }, place) => (
          <li
            key={name}
            id={`${id}-${place}`}
            role="option"
            aria-selected={place === active}
            onClick={() => edit(completed)}
          >
            <code>{name}</code> <span class="faint">{about}</span>
          </li>
        ))}
      </ul>
      {readAs && (
        <p class="read-as faint">
          Found by <code>{readAs}</code>
        </p>
      )}
      {refusal && (
        <p class="problem" role="alert">
          {refusal.column !== null && <code>{`${applied}\n${"^".padStart(refusal.column)}\n`}</code>}
          {refusal.error}
        </p>
      )}
    </div>
  );
}
