// From a symptom to its cause, as a user would click.

import { readFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { TWO_BUILDS, datagrams, expectAccessible, play, socket, test } from "./harness";

test("an emote mismatch leads to its field and line", async ({ page, context, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "mirror/emote-new-to-old.pcap", ...TWO_BUILDS)).url);
  await page.getByRole("link", { name: "Bo was dropped by EmoteMessage" }).click();
  const mismatch = page.getByRole("region", { name: "Mismatch" });
  await expect(mismatch).toContainText("{ int EmoteId }");
  await expect(mismatch.locator(".stopped")).toContainText("EmoteIndex at byte 3");
  await expect(mismatch.locator(".stopped")).toContainText("cards-v1/Net/Messages.cs:12");

  const frame = page.getByRole("region", { name: "Frame 317" });
  await frame.locator(".field", { hasText: "EmoteId" }).hover();
  await expect(frame.locator(".digits .lit")).toHaveText(["12"]);
  await frame.locator(".digits span").nth(2).hover();
  await expect(frame.locator(".field.lit")).toContainText("cookie");

  await page.getByRole("link", { name: "Frame 318: the server disconnected" }).click();
  await page.reload();
  await expect(page.getByRole("complementary")).toContainText("kcp2k disconnect");

  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy as Markdown" }).click();
  await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toContain("(`payload-mismatch`, certain)");

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download pcapng").click()]);
  const buffer = readFileSync(await download.path());
  await page.locator("input[type=file]").setInputFiles({ name: "one.pcapng", mimeType: "", buffer });
  await expect(page.getByText("1 connection, 0 open")).toBeVisible();
  await expect(page.getByRole("link", { name: /dropped by EmoteMessage/ })).toBeVisible();
});

test("a frozen host shows with its victims", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "mirror/host-frozen.pcap")).url);
  await expect(page.getByRole("link", { name: "3 players timed out when the server stalled" })).toBeVisible();
  await expect(page.locator("a.lane .pause")).toHaveText(Array(3).fill(/server silent 10\.\d s/));
  await page.getByRole("link", { name: /timed out when the server stalled/ }).click();
  await expect(page.getByRole("link", { name: /^Connection \d/ })).toHaveCount(3);
  await page.getByRole("link", { name: "Connection 2" }).click();
  await expect(page.getByRole("region", { name: "Last moments" })).toContainText("nothing from the server");

  const chart = page.getByRole("img", {
    name: /^Silence: .*server up to 10\.\d s, client's timeout \(measured\) up to 10\.0 s/,
  });
  await chart.dragTo(chart, { sourcePosition: { x: 80, y: 40 }, targetPosition: { x: 140, y: 40 }, steps: 4 });
  await expect(page).toHaveURL(/from=.*to=/);
  await expect(page.getByRole("img", { name: /^Silence: .*server up to \d+ ms/ })).toBeVisible();
  await page.getByRole("link", { name: "Show the whole time" }).click();
  await expect(chart).toBeVisible();
});

test("a misrouted UCNetwork call leads to the message that caused it", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "ucnetwork/misrouted.pcap")).url);
  await page
    .getByRole("link", { name: /affected by misrouted/ })
    .first()
    .click();
  await page
    .getByRole("link", { name: /^Frame/ })
    .last()
    .click();
  const inspector = page.getByRole("complementary");
  await expect(inspector).toContainText("From the server");
  await inspector.getByRole("link", { name: /Forwarded from connection/ }).click();
  await expect(inspector).toContainText("From the client");
  await expectAccessible(page);
});

test("a verdict arrives live through the proxy, and the page outlives the daemon", async ({ page, dropscope }) => {
  const server = await socket();
  const args = ["proxy", "--listen", "127.0.0.1:0", "--upstream", `127.0.0.1:${server.address().port}`, ...TWO_BUILDS];
  const proxy = await dropscope(...args);
  await page.goto(proxy.url);
  await expect(page.getByRole("heading", { name: "Waiting for a player" })).toBeVisible();
  await play(datagrams("mirror/emote-new-to-old.pcap"), server, proxy);
  await expect(page.getByRole("link", { name: "Bo was dropped by EmoteMessage" })).toBeVisible();

  await proxy.stop();
  await expect(page.getByRole("alert")).toContainText("The connection to dropscope is lost");
  await dropscope(...args, "--http", new URL(proxy.url).port);
  await expect(page.getByRole("heading", { name: "Waiting for a player" })).toBeVisible();
  await expect(page.getByRole("alert")).toBeHidden();
});

test("a capture plays as if live", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "--speed", "0.01", "mirror/host-frozen.pcap")).url);
  await expect(page.getByText("● Live")).toBeVisible();
  await expect(page.getByText("timed out")).toBeHidden();
  await page.goto((await dropscope("replay", "--serve", "--speed", "8", "mirror/host-frozen.pcap")).url);
  await expect(page.getByRole("link", { name: /3 players timed out/ })).toBeVisible();
});
