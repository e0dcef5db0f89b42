import { useEffect, useState } from "preact/hooks";
import type { Refusal } from "./api-types";
import { epoch } from "./daemon";
import { type Params, param, query } from "./route";

export interface Answer<T> {
  /** The latest that came for this path, kept while a newer one is on its way. */
  data?: T;
  refusal?: Refusal;
}

export function apiUrl(path: string, params: Params = {}): string {
  return `/api/v1${path}${query({ capture: param("capture"), ...params })}`;
}

/** Asks again whenever the capture changes, but never twice at once. With no `path`, it asks nothing. */
export function useApi<T>(path: string | undefined, params: Params = {}): Answer<T> {
  const [subject, url] = path === undefined ? [] : [apiUrl(path), apiUrl(path, params)];
  const [answer, setAnswer] = useState<Answer<T> & { subject?: string }>({});

  useEffect(() => {
    if (url === undefined) return;
    const abort = new AbortController();
    let isAsking = false;
    const ask = async (): Promise<void> => {
      if (isAsking) return;
      isAsking = true;
      const askedAt = epoch.value;
      try {
        const response = await fetch(url, { signal: abort.signal });
        const body: unknown = await response.json();
        setAnswer(response.ok ? { subject, data: body as T } : { subject, refusal: body as Refusal });
      } catch {
        // The banner tells of a lost daemon, and its return raises the epoch.
        return;
      } finally {
        isAsking = false;
      }
      if (askedAt !== epoch.value) await ask();
    };
    void ask();
    epoch.addEventListener("change", ask, { signal: abort.signal });
    return () => abort.abort();
  }, [subject, url]);

  return answer.subject === subject ? answer : {};
}
