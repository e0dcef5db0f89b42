// A restart, many tabs, and a daemon that fails: no page shows what is stale, and none is a dead end.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { CAPTURES, PROGRAM, datagrams, play, socket, test } from "./harness";

async function proxyArguments() {
  const server = await socket();
  return { server, args: ["proxy", "--listen", "127.0.0.1:0", "--upstream", `127.0.0.1:${server.address().port}`] };
}

test("after a restart, a connection's page does not show another player", async ({ page, dropscope }) => {
  const first = await dropscope("replay", "--serve", "mirror/emote-new-to-old.pcap");
  await page.goto(`${first.url}#/connections/2`);
  await expect(page.getByRole("heading", { level: 1 })).toContainText("198.51.100.12:52987");
  await first.stop();
  await dropscope("replay", "--serve", "mirror/host-frozen.pcap", "--http", new URL(first.url).port);
  const notice = page.getByRole("heading", { name: "This page is from an earlier run of dropscope" });
  await expect(notice).toBeVisible();
  await page.reload();
  await expect(notice).toBeVisible();
  await page.getByRole("link", { name: "Connections" }).click();
  await expect(page.locator("tbody tr[aria-rowindex]")).toHaveCount(3);
});

test("history says who was connected at a stop, and its replays lead back", async ({ page, dropscope }, info) => {
  const { server, args } = await proxyArguments();
  args.push("--data", info.outputPath("data"));
  const first = await dropscope(...args);
  await play(datagrams("mirror/emote-new-to-old.pcap").slice(0, 30), server, first);
  await expect.poll(async () => (await page.request.get(`${first.url}api/v1/connections/1`)).ok()).toBe(true);
  await first.stop();
  args.push("--http", new URL(first.url).port, "--fault", "3g");
  const second = await dropscope(...args);
  await page.goto(`${second.url}#/history`);
  const row = page.getByRole("region", { name: "Stored connections" }).locator("tr[aria-rowindex]").first();
  await expect(row).toContainText("Connected when the capture stopped");
  await row.getByRole("link").click();
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("How it ended is not known");

  await page.getByRole("link", { name: "Open message by message" }).click();
  await expect(page.getByText("This is a replay of the kept packets")).toBeVisible();
  await expect(page.getByRole("region", { name: "Active faults" })).toContainText("3g");
  await page.getByRole("link", { name: "Connections", exact: true }).click();
  await expect(page.getByRole("heading", { name: "Waiting for a player" })).toBeVisible();
  await page.goBack();
  await second.stop();
  await dropscope(...args);
  await page.getByRole("link", { name: /^Connection \d of History/ }).click();
  await expect(page.getByText("Open message by message")).toBeVisible();
});

test("eight tabs all go on updating", async ({ page, context, dropscope }) => {
  const { server, args } = await proxyArguments();
  const proxy = await dropscope(...args);
  const tabs = [page, ...(await Promise.all(Array.from({ length: 7 }, () => context.newPage())))];
  for (const tab of tabs) {
    await tab.goto(`${proxy.url}#/connections`);
    await expect(tab.getByRole("heading", { name: "Waiting for a player" })).toBeVisible();
  }
  await play(datagrams("mirror/emote-new-to-old.pcap").slice(0, 20), server, proxy);
  for (const tab of tabs) await expect(tab.getByText("1 connection", { exact: true })).toBeVisible();
});

test("buttons say so while the daemon is down or hangs, and the page goes on", async ({ page, dropscope }, info) => {
  const data = info.outputPath("data");
  execFileSync(PROGRAM, ["replay", "mirror/emote-new-to-old.pcap", "--data", data], { cwd: CAPTURES });
  const daemon = await dropscope("serve", "--data", data);
  await page.goto(`${daemon.url}#/history/2`);
  const download = page.getByRole("button", { name: "Download pcapng" });
  await expect(download).toBeVisible();

  await page.route("**/api/**", () => {});
  await download.click();
  await expect(page.getByText("The download failed: dropscope did not answer.")).toBeVisible();
  await page.unroute("**/api/**");

  await daemon.stop();
  await page.getByRole("link", { name: "Open message by message" }).click();
  await page.getByRole("link", { name: "Back to its verdict" }).click();
  await expect(page.getByRole("heading", { name: "dropscope is not answering" })).toBeVisible();
  await dropscope("serve", "--data", data, "--http", new URL(daemon.url).port);
  await expect(download).toBeVisible();
});

test("a slow answer never leaves the old rows under a new filter", async ({ page, dropscope }) => {
  await page.goto(`${(await dropscope("replay", "--serve", "mirror/host-frozen.pcap")).url}#/connections`);
  const rows = page.locator("tbody tr[aria-rowindex]");
  await expect(rows).toHaveCount(3);
  await page.route("**/api/v1/connections?*", () => {});
  await page.getByRole("link", { name: "Open", exact: true }).click();
  await expect(rows).toHaveCount(0);
});

test("a token may stand in the URL", async ({ page, dropscope }, info) => {
  const [file, token] = [info.outputPath("token"), "0123456789abcdef"];
  writeFileSync(file, token);
  const { url } = await dropscope("replay", "--serve", "mirror/host-frozen.pcap", "--token-file", file);
  await page.goto(`${url.replace("//", `//me:${token}@`)}#/connections/1`);
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("Timed out");
});

test("a double click sets a fault once", async ({ page, dropscope }) => {
  await page.goto(`${(await dropscope(...(await proxyArguments()).args)).url}#/faults`);
  await page.getByRole("button", { name: "Cut the link" }).dblclick();
  await page.getByRole("button", { name: "4g" }).click();
  await expect(page.getByRole("region", { name: "Active faults" }).locator("code")).toHaveText(["cut", "4g"]);
});
