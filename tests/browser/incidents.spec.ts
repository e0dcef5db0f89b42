// From the Overview to an incident, a player and a report.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { CAPTURES, PROGRAM, TWO_BUILDS, expectAccessible, test } from "./harness";

test("the demo has three incidents, with its players by name", async ({ page, dropscope }) => {
  await page.goto((await dropscope("demo")).url);
  await expect(page.getByRole("list", { name: "Incidents" }).getByRole("link")).toHaveText(
    [
      "Queen, Jack and Ten timed out when the server stalled",
      // On a busy machine, an attempt can leave too late to be blamed on the call.
      /^Champion was dropped [345] times by TargetShowTrophy$/,
      "Joker was dropped by EmoteMessage",
    ],
    { timeout: 28_000 },
  );
  await expect(page.locator("a.lane", { hasText: "Champion" })).toHaveCount(5);
});

test("an incident lists its connections, and each leads to its player", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "mirror/reconnect-loop.pcap", ...TWO_BUILDS)).url);
  await page.getByRole("link", { name: /^Cy was dropped 5 times by RpcRoundEnd/ }).click();
  const rows = page.locator("tbody tr[aria-rowindex]");
  await expect(rows).toHaveText(Array(5).fill(/Cy.*handler-exception/));
  await expectAccessible(page);
  await rows.first().getByRole("link").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(/^Cy /);
  await page.getByRole("link", { name: "All connections of Cy" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Cy");
  await expect(rows).toHaveCount(5);
  await expectAccessible(page);
});

test("a kick says who and why", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "ucnetwork/kick.pcap")).url);
  await expect(page.getByText("healthy")).toHaveCount(0);
  await page.getByRole("link", { name: /was kicked by the server: Idle for too long/ }).click();
  await expect(page.getByRole("heading", { name: "Kicked by the server: Idle for too long" })).toBeVisible();
});

test("Markdown has the findings, the capture and the time zone", async ({ page, context, dropscope }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(`${(await dropscope("replay", "--serve", "mirror/host-frozen.pcap")).url}#/connections/2`);
  await expect(page.locator(".finding").first()).toBeVisible();
  await page.getByRole("button", { name: "Copy as Markdown" }).click();
  const text = await page.evaluate(() => navigator.clipboard.readText());
  expect(text).toContain("Connection 2 of host-frozen.pcap. Times are in UTC, GMT");
  expect(text).toContain("**Finding, error: host-stall**");
});

test("history leads from an incident to its stored connections", async ({ page, dropscope }) => {
  const data = test.info().outputPath("data");
  execFileSync(PROGRAM, ["replay", "mirror/host-frozen.pcap", "--data", data, "--build", "1.4"], { cwd: CAPTURES });
  await page.goto((await dropscope("serve", "--data", data)).url);
  await page.getByRole("link", { name: "3 players timed out when the server stalled" }).click();
  await expect(page.getByRole("list", { name: "Builds" })).toContainText("1.4: 3 connections, first on 25 Dec 2026");
  await expect(page.locator("tbody tr[aria-rowindex]")).toHaveCount(3);
  await expectAccessible(page);
});

test("the HTML report's headlines all lead somewhere, and no traffic is not healthy", async ({ page }) => {
  const [file, empty] = [test.info().outputPath("report.html"), test.info().outputPath("empty.pcap")];
  const write = (...captures: string[]) =>
    execFileSync(PROGRAM, ["replay", ...captures, "--html", file], { cwd: CAPTURES, stdio: "ignore" });
  write("ucnetwork/kick.pcap", "ucnetwork/misrouted.pcap");
  await page.goto(`file://${file}`);
  const headlines = page.getByRole("list", { name: "Incidents" }).getByRole("link");
  await expect(headlines).toHaveCount(5);
  for (const headline of await headlines.all()) {
    await headline.click();
    await expect(page.locator(`[id="${(await headline.getAttribute("href"))?.slice(1)}"]`)).toBeInViewport();
  }

  writeFileSync(empty, Buffer.from(new Uint32Array([0xa1b2c3d4, 0x40002, 0, 0, 65535, 1]).buffer));
  write(empty);
  await page.reload();
  await expect(page.getByRole("heading", { name: "No game traffic in this capture" })).toBeVisible();
  await expect(page.getByText("healthy")).toHaveCount(0);
});
