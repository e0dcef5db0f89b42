// Opens a capture or a log that is dropped on the page or chosen, and lines that are pasted.

import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { apiUrl } from "../api";
import type { Capture, Explained, Refusal } from "../api-types";
import { epoch, refreshCaptures } from "../daemon";
import { size } from "../format";
import { go, link, replace } from "../route";
import { Store, useStore } from "../store";

/** The daemon's limit. It is checked here too, since a browser hides an answer that cuts its upload short. */
const LARGEST = 2 * 2 ** 30;

/** The daemon keeps this many open. */
const MOST_CAPTURES = 16;

type Status = { kind: "hover" } | { kind: "sending"; file: File; sent: number } | { kind: "failed"; errors: string[] };

const status = new Store<Status | undefined>(undefined);

/** The log that was opened last. Only its lines of evidence come back, and the daemon keeps no more. */
export const explained = new Store<Explained | undefined>(undefined);

/** Every capture format has a zero byte in its header, unless it is in gzip. Text has none, unless it is UTF-16. */
async function isText(file: File): Promise<boolean> {
  const start = new Uint8Array(await file.slice(0, 32).arrayBuffer());
  const magic = new DataView(Uint8Array.of(start[0] ?? 0, start[1] ?? 0).buffer).getUint16(0);
  return magic === 0xfffe || magic === 0xfeff || (magic !== 0x1f8b && !start.includes(0));
}

export function explainLines(text: string): void {
  if (text.trim() !== "") void openAll([new File([text], "pasted lines")]);
}

/** Captures come first, so that a log is held against the capture that came with it. */
async function openAll(files: File[]): Promise<void> {
  // A folder cannot be read, and is refused as a capture.
  const areLogs = await Promise.all(files.map((file) => isText(file).catch(() => false)));
  const [logs, captures] = [true, false].map((wanted) => files.filter((_, place) => areLogs[place] === wanted));
  const errors = captures!
    .splice(MOST_CAPTURES)
    .map(({ name }) => `${name} was left out: ${MOST_CAPTURES} captures can be open`);
  for (const file of [...captures!, ...logs!]) {
    await upload(file, logs!.includes(file)).catch((error: Error) => errors.push(error.message));
  }
  status.set(errors.length > 0 ? { kind: "failed", errors } : undefined);
}

async function upload(file: File, isLog: boolean): Promise<void> {
  const command = isLog ? "explain" : "replay --serve";
  if (file.size > LARGEST) throw new Error(`${file.name} is over 2 GiB; open it with dropscope ${command}`);
  // Only XMLHttpRequest reports an upload's progress.
  const request = new XMLHttpRequest();
  request.responseType = "json";
  request.upload.addEventListener("progress", ({ loaded }) => status.set({ kind: "sending", file, sent: loaded }));
  status.set({ kind: "sending", file, sent: 0 });
  request.open("POST", apiUrl(isLog ? "/logs" : "/captures", { name: file.name }));
  request.send(file);
  await new Promise((resolve) => request.addEventListener("loadend", resolve));
  if (request.status !== 200) {
    throw new Error((request.response as Refusal | null)?.error ?? `${file.name} could not be sent`);
  }
  if (isLog) {
    explained.set(request.response as Explained);
    epoch.set(epoch.value + 1);
    return go(link("/log"));
  }
  await refreshCaptures();
  const href = link("/", { capture: (request.response as Capture).id, stored: null });
  go(href);
  // The next file's request must name this capture, and the browser reports a new URL only later.
  replace(href);
}

export function OpenCapture(): VNode {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const abort = new AbortController();
    const on = (name: "dragover" | "dragleave" | "drop", act: (event: DragEvent) => void): void => {
      const handle = (event: DragEvent): void => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        act(event);
      };
      addEventListener(name, handle, { signal: abort.signal });
    };
    on("dragover", () => status.set({ kind: "hover" }));
    on("dragleave", (event) => event.relatedTarget === null && status.set(undefined));
    on("drop", (event) => openAll([...(event.dataTransfer?.files ?? [])]));
    const paste = ({ target, clipboardData }: ClipboardEvent): void => {
      const isTyping = target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement;
      if (!isTyping) explainLines(clipboardData?.getData("text/plain") ?? "");
    };
    addEventListener("paste", paste, { signal: abort.signal });
    return () => abort.abort();
  }, []);
  const choose = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    void openAll([...(currentTarget.files ?? [])]);
    currentTarget.value = "";
  };
  return (
    <>
      <button onClick={() => input.current?.click()}>
        Open<span class="minor"> a capture or log</span>…
      </button>
      <input ref={input} type="file" multiple hidden onChange={choose} />
    </>
  );
}

export function UploadStatus(): VNode | null {
  const now = useStore(status);
  switch (now?.kind) {
    case "hover":
      return <div class="drop-zone">Drop a pcap or pcapng file, or a log, to open it</div>;
    case "sending":
      return (
        <p class="banner" role="status">
          Reading {now.file.name}: {size(now.sent)} of {size(now.file.size)}
          <progress aria-label="Upload" max={now.file.size} value={now.sent} />
        </p>
      );
    case "failed":
      return (
        <p class="banner error" role="alert">
          <span class="lines">{now.errors.join("\n")}</span>
          <button onClick={() => status.set(undefined)}>Dismiss</button>
        </p>
      );
    default:
      return null;
  }
}
