// Uploads, and text from the wire that tries to be markup.

import { execFileSync } from "node:child_process";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "@playwright/test";
import { CAPTURES, PROGRAM, TWO_BUILDS, expectAccessible, test } from "./harness";

const MARKUP = "</script><img src=x id=bad>";

test("a dropped file opens beside the program's own capture", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "mirror-eras/v96-healthy.pcap")).url);
  await expect(page.getByText("Nobody was dropped")).toBeVisible();
  const bytes = [...readFileSync(join(CAPTURES, "mirror/server-full.pcap"))];
  const dataTransfer = await page.evaluateHandle((content) => {
    const dragged = new DataTransfer();
    dragged.items.add(new File([new Uint8Array(content)], "full.pcap"));
    return dragged;
  }, bytes);
  await page.dispatchEvent("main", "dragover", { dataTransfer });
  await expect(page.getByText("Drop a pcap or pcapng file")).toBeVisible();
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await expect(page.getByRole("link", { name: /was refused/ })).toBeVisible();
  await page.getByLabel("Capture").selectOption("v96-healthy.pcap");
  await expect(page.getByText("Nobody was dropped")).toBeVisible();
});

test("an upload that is no capture, or too large, gets a clear message", async ({ page, dropscope }, info) => {
  await page.goto((await dropscope("replay", "--serve", "mirror-eras/v96-healthy.pcap")).url);
  const input = page.locator("input[type=file]");
  await input.setInputFiles({
    name: MARKUP,
    mimeType: "application/octet-stream",
    buffer: Buffer.alloc(5_000_000, "junk\0"),
  });
  await expect(page.getByRole("alert")).toContainText(`${MARKUP} is not a capture; save it as pcap or pcapng`);
  const huge = info.outputPath("huge.pcap");
  writeFileSync(huge, "");
  truncateSync(huge, 2 ** 31 + 1);
  await input.setInputFiles(huge);
  await expect(page.getByRole("alert")).toContainText("huge.pcap is over 2 GiB");
});

test("markup in the reason for a disconnect stays text, in the HTML report too", async ({ page, dropscope }, info) => {
  const [capture, report] = [info.outputPath("markup.pcap"), info.outputPath("report.html")];
  const { connections } = JSON.parse(readFileSync(join(CAPTURES, "ucnetwork/wrong-app-id.truth.json"), "utf8"));
  const { reason } = connections.find((one) => one.end.cause === "refused").end;
  const hostile = MARKUP.padEnd(reason.length);
  writeFileSync(
    capture,
    readFileSync(join(CAPTURES, "ucnetwork/wrong-app-id.pcap"), "latin1").replaceAll(reason, hostile),
    "latin1",
  );
  execFileSync(PROGRAM, ["replay", capture, "--html", report]);
  for (const url of [(await dropscope("replay", "--serve", capture)).url, pathToFileURL(report).href]) {
    await page.goto(url);
    await page.getByRole("link", { name: /was refused/ }).click();
    await expect(page.getByRole("region", { name: "Verdict" }).first()).toContainText(MARKUP);
    await expect(page.locator("img")).toHaveCount(0);
  }
});

test("the HTML report stands alone, down to the field", async ({ page }, info) => {
  const report = info.outputPath("report.html");
  execFileSync(PROGRAM, ["replay", "mirror/emote-new-to-old.pcap", ...TWO_BUILDS, "--html", report], { cwd: CAPTURES });
  await page.goto(pathToFileURL(report).href);
  await page.getByRole("link", { name: /dropped by EmoteMessage/ }).click();
  await expect(page.getByRole("region", { name: "Mismatch" })).toContainText("cards-v1/Net/Messages.cs:12");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Frame 318: the server disconnected" }).click();
  await expect(page.getByText("kcp2k disconnect")).toBeVisible();
});
