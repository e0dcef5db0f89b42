// From a ticket to its verdict and packets, days later.

import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { CAPTURES, PROGRAM, TWO_BUILDS, expectAccessible, test } from "./harness";

function imported(): string {
  const data = test.info().outputPath("data");
  for (const capture of ["mirror/emote-new-to-old.pcap", "mirror/host-frozen.pcap"]) {
    execFileSync(PROGRAM, ["replay", capture, "--data", data, ...TWO_BUILDS], { cwd: CAPTURES });
  }
  return data;
}

test("a name and a time lead to the stored verdict, and on to its message", async ({ page, dropscope }) => {
  await page.goto((await dropscope("serve", "--data", imported(), ...TWO_BUILDS)).url);
  await expect(page.getByRole("heading", { name: "5 connections" })).toBeVisible();
  await expectAccessible(page);

  await page.getByRole("searchbox").fill("B");
  await page.getByRole("searchbox").press("Enter");
  await page.getByRole("link", { name: "bo", exact: true }).click();
  await expect(page.getByRole("heading", { name: "2 connections" })).toBeVisible();
  await page.getByLabel("To", { exact: true }).fill("2026-12-25T16:41");
  await expect(page.getByRole("heading", { name: "1 connection" })).toBeVisible();
  await page.reload();
  await expect(page.getByLabel("To", { exact: true })).toHaveValue("2026-12-25T16:41");

  await page.getByRole("link", { name: "25 Dec 2026, 16:41:15" }).click();
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("The builds disagree on a message");
  await expectAccessible(page);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download pcapng").click()]);
  const replayed = execFileSync(PROGRAM, ["replay", await download.path(), ...TWO_BUILDS], { cwd: CAPTURES });
  expect(replayed.toString()).toContain("1 connection (1 payload-mismatch)");

  await page.getByRole("link", { name: "Frame 317: the client sent Cards.EmoteMessage" }).click();
  await expect(page.getByRole("region", { name: "Mismatch" })).toContainText("{ int EmoteId }");
  await page.goBack();
  await expect(page.getByText("Its packets are kept.")).toBeVisible();
});

test("without its packets, a connection says so and still has its verdict", async ({ page, dropscope }) => {
  const data = imported();
  rmSync(join(data, "ring"), { recursive: true });
  await page.goto(`${(await dropscope("serve", "--data", data)).url}#/history/2`);
  await expect(page.getByText("Its packets are no longer kept.")).toBeVisible();
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("cards-v1/Net/Messages.cs:12");
  await expect(page.getByText("Open message by message")).toHaveCount(0);
});
