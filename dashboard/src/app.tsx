// The frame around every view.

import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { useApi } from "./api";
import type { Capture, Faults } from "./api-types";
import { captures, isLost, listen, useCapture } from "./daemon";
import { count } from "./format";
import { BandwidthPage } from "./pages/bandwidth";
import { ConnectionPage } from "./pages/connection";
import { ConnectionsPage } from "./pages/connections";
import { FaultsPage } from "./pages/faults";
import { FindingsPage } from "./pages/findings";
import { FleetPage } from "./pages/fleet";
import { HistoryPage } from "./pages/history";
import { LogPage } from "./pages/log";
import { ObjectPage, ObjectsPage } from "./pages/objects";
import { OverviewPage } from "./pages/overview";
import { OpeningPage, StoredPage } from "./pages/stored";
import { Brand, ThemeButton } from "./parts/brand";
import { ChartFaults } from "./parts/chart";
import { ActiveFaults } from "./parts/faults";
import { Empty, Warnings } from "./parts/states";
import { OpenCapture, UploadStatus } from "./parts/upload";
import { go, link, route } from "./route";
import { useStore } from "./store";

interface Section {
  path: string;
  title: string;
  /** Takes the parts of the URL after `path`. */
  view: (...parts: string[]) => VNode;
  /** For a section about what lies beyond the capture: whether the program has that. */
  isThere?: (own: Capture) => boolean;
}

const SECTIONS: Section[] = [
  { path: "", title: "Overview", view: () => <OverviewPage /> },
  { path: "connections", title: "Connections", view: (id) => (id ? <ConnectionPage id={id} /> : <ConnectionsPage />) },
  { path: "findings", title: "Findings", view: () => <FindingsPage /> },
  { path: "bandwidth", title: "Bandwidth", view: () => <BandwidthPage /> },
  {
    path: "objects",
    title: "Objects",
    view: (server, id) => (server && id ? <ObjectPage server={server} id={id} /> : <ObjectsPage />),
  },
  {
    path: "history",
    title: "History",
    view: (id, messages) => (messages ? <OpeningPage id={id} /> : id ? <StoredPage id={id} /> : <HistoryPage />),
    isThere: (own) => own.has_history,
  },
  { path: "fleet", title: "Fleet", view: () => <FleetPage />, isThere: (own) => own.has_fleet },
  { path: "log", title: "Log", view: () => <LogPage />, isThere: () => true },
  { path: "faults", title: "Faults", view: () => <FaultsPage /> },
];

export function App(): VNode {
  useEffect(listen, []);
  const { pathname } = useStore(route);
  const [capture, lost] = [useCapture(), useStore(isLost)];
  const faults = useApi<Faults>("/faults").data;
  const [, path = "", ...parts] = pathname.split("/");
  const [own] = useStore(captures);
  const offered = SECTIONS.filter(({ isThere }) => (isThere ? own && isThere(own) : capture?.progress !== "idle"));
  const section = path === "" ? offered[0] : SECTIONS.find((known) => known.path === path);
  useEffect(() => {
    document.title = `${section?.title ?? "Not found"} · dropscope`;
    scrollTo(0, 0);
  }, [section, pathname]);

  return (
    <ChartFaults.Provider value={faults?.faults ?? []}>
      <header class="bar">
        <Brand />
        <nav aria-label="Views">
          {offered.map((one) => (
            <a key={one.path} href={link(`/${one.path}`)} aria-current={one === section ? "page" : undefined}>
              {one.title}
            </a>
          ))}
        </nav>
        {capture && <CaptureChoice capture={capture} isLost={lost} />}
        <OpenCapture />
        <ThemeButton />
      </header>
      {faults && !lost && <ActiveFaults {...faults} />}
      <main>
        {lost && (
          <p class="banner error" role="alert">
            The connection to dropscope is lost. This page goes on by itself once dropscope runs again.
          </p>
        )}
        <UploadStatus />
        {own?.pauses.map((pause) => (
          <p key={pause} class="banner warning" role="alert">
            {pause}
          </p>
        ))}
        <Warnings warnings={capture?.warnings ?? []} />
        {capture?.logs
          ?.filter(({ belongs }) => belongs === false)
          .map(({ summary }) => (
            <p key={summary} class="banner warning">
              {summary}
            </p>
          ))}
        <div key={pathname}>
          {section?.view(...parts) ?? <Empty title="There is no such page">Choose a view from the bar above.</Empty>}
        </div>
      </main>
    </ChartFaults.Provider>
  );
}

function CaptureChoice({ capture, isLost: lost }: { capture: Capture; isLost: boolean }): VNode {
  const open = useStore(captures);
  const state = lost ? "○ Offline" : { live: "● Live", reading: "Reading…", done: "", idle: "" }[capture.progress];
  return (
    <div class="capture">
      <span class={lost ? "faint" : "live"}>{state}</span>
      {capture.progress !== "idle" && <span class="faint">{count(capture.packets, "packet")}</span>}
      {open.length > 1 ? (
        <select
          aria-label="Capture"
          value={capture.id}
          onChange={({ currentTarget: { value } }) => go(link("/", { capture: value === "0" ? null : value }))}
        >
          {open.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      ) : (
        <span class="name" title={capture.name}>
          {capture.name}
        </span>
      )}
    </div>
  );
}
