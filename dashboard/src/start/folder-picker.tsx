// Chooses the project's folder, or the other build's, on any view.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Answer, apiUrl, send } from "../api";
import type { Folders, StartStatus } from "../api-types";
import { count } from "../format";
import { Badge } from "../parts/badge";
import { Dialog } from "../parts/dialog";
import { ErrorLine } from "../parts/states";
import { Store, useStore } from "../store";
import { type Action, choiceWith, projectAt, useAction } from "./actions";

interface Picking {
  /** Whether it is for the second build. */
  isOther?: boolean;
  /** A folder that was just tried, with why it was refused. */
  tried?: { folder: string; error: string };
}

export const picking = new Store<Picking | undefined>(undefined);

export function FolderPicker({ status }: { status: StartStatus }): VNode | null {
  const target = useStore(picking);
  return target ? <Picker {...target} status={status} /> : null;
}

function Picker({ isOther, tried, status }: Picking & { status: StartStatus }): VNode {
  const action = useAction(tried?.error);
  const [{ data: folders, refusal }, setListing] = useState<Answer<Folders>>({});
  const [typed, setTyped] = useState(tried?.folder ?? "");
  const [symbols, setSymbols] = useState("");
  const show = async (path?: string | null): Promise<void> => {
    const answer = await send(apiUrl("/open/folders", { path }), {}, (ok) => ok.json() as Promise<Folders>);
    setListing((old) => ({ data: old.data, ...answer }));
    // The first folder is only the placeholder: as a value, it would be joined to a path that is being pasted.
    if (answer.data && path !== undefined) setTyped(answer.data.here.path);
  };
  useEffect(() => void show(), []);
  const choose = async (folder: string): Promise<void> => {
    setTyped(folder);
    const choice = isOther ? choiceWith({ other: { folder } }) : { ...projectAt(folder), symbols: symbols || null };
    if (!(await action.run("project", choice)).refusal) picking.set(undefined);
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    void choose(typed || (folders?.here.path ?? ""));
  };
  return (
    <Dialog
      title={isOther ? "Choose the second build" : "Choose your Unity project"}
      onClose={() => picking.set(undefined)}
    >
      <KnownProjects status={status} action={action} choose={choose} />
      <form id="folder" class="row" onSubmit={submit}>
        <input
          autofocus
          onFocus={(event) => event.currentTarget.select()}
          aria-label="Folder"
          placeholder={folders?.here.path}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
          spellcheck={false}
        />
        <button class="primary" disabled={action.isWaiting}>
          {action.isWaiting ? "Reading…" : "Use this folder"}
        </button>
      </form>
      <ErrorLine error={action.error ?? refusal?.error} />
      {!isOther && (
        <details>
          <summary>Build settings</summary>
          <label class="row">
            Extra #if symbols
            <input form="folder" value={symbols} onInput={(event) => setSymbols(event.currentTarget.value)} />
          </label>
        </details>
      )}
      {folders && (
        <>
          <p class="tags">
            {folders.parent !== null && <button onClick={() => show(folders.parent)}>↑ Up</button>}
            {folders.roots.map(({ name, path }) => (
              <button key={path} onClick={() => show(path)}>
                {name}
              </button>
            ))}
            <span class="faint">Go to the folder that holds Assets, or paste its path above.</span>
          </p>
          <ul class="folders" aria-label="Folders">
            {folders.inside.map(({ name, path, is_project }) => (
              <li key={path}>
                <button disabled={action.isWaiting} onClick={() => (is_project ? choose(path) : show(path))}>
                  {name} {is_project && <Badge tone="fine" text="Unity project" />}
                </button>
              </li>
            ))}
            {folders.inside.length === 0 && <li class="faint">There are no folders in this one.</li>}
            {folders.left_out > 0 && <li class="faint">{count(folders.left_out, "more folder")}, not listed.</li>}
          </ul>
        </>
      )}
    </Dialog>
  );
}

interface KnownProps {
  status: StartStatus;
  action: Action;
  choose: (folder: string) => void;
}

export function KnownProjects({ status, action, choose }: KnownProps): VNode | null {
  const known = status.known_projects.filter(({ folder }) => folder !== status.project?.choice.folder);
  return known.length === 0 ? null : (
    <ul class="folders known" aria-label="Recent projects">
      {known.map(({ name, folder, is_from_hub }) => (
        <li key={folder}>
          <button disabled={action.isWaiting} title={folder} onClick={() => choose(folder)}>
            <b>{name}</b> <span class="faint">{`${is_from_hub ? "From Unity Hub" : "Recent"} · ${folder}`}</span>
          </button>
        </li>
      ))}
    </ul>
  );
}
