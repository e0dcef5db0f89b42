// Opens a capture that is dropped on the page, or chosen.

import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Capture, Refusal } from "../api-types";
import { captures } from "../daemon";
import { size } from "../format";
import { go, link, query } from "../route";
import { Store, useStore } from "../store";

/** The daemon's limit. It is checked here too, since a browser hides an answer that cuts its upload short. */
const LARGEST = 2 * 2 ** 30;

type Status = { kind: "hover" } | { kind: "sending"; file: File; sent: number } | { kind: "failed"; error: string };

const status = new Store<Status | undefined>(undefined);

function upload(file: File | undefined): void {
  if (!file) return status.set(undefined);
  const fail = (error: string): void => status.set({ kind: "failed", error });
  if (file.size > LARGEST) return fail(`${file.name} is over 2 GiB; open it with dropscope replay --serve`);
  // Only XMLHttpRequest reports an upload's progress.
  const request = new XMLHttpRequest();
  request.responseType = "json";
  request.upload.addEventListener("progress", ({ loaded }) => status.set({ kind: "sending", file, sent: loaded }));
  request.addEventListener("error", () => fail(`${file.name} could not be sent`));
  request.addEventListener("load", () => {
    if (request.status !== 200) return fail((request.response as Refusal).error);
    const opened = request.response as Capture;
    status.set(undefined);
    captures.set([...captures.value.filter(({ id }) => id !== opened.id), opened]);
    go(link("/", { capture: opened.id }));
  });
  status.set({ kind: "sending", file, sent: 0 });
  request.open("POST", `/api/v1/captures${query({ name: file.name })}`);
  request.send(file);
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
    on("drop", (event) => upload(event.dataTransfer?.files[0]));
    return () => abort.abort();
  }, []);
  const choose = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    upload(currentTarget.files?.[0]);
    currentTarget.value = "";
  };
  return (
    <>
      <button onClick={() => input.current?.click()}>Open a capture…</button>
      <input ref={input} type="file" hidden onChange={choose} />
    </>
  );
}

export function UploadStatus(): VNode | null {
  const now = useStore(status);
  switch (now?.kind) {
    case "hover":
      return <div class="drop-zone">Drop a pcap or pcapng file to open it</div>;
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
          {now.error}
          <button onClick={() => status.set(undefined)}>Dismiss</button>
        </p>
      );
    default:
      return null;
  }
}
