// What people expect of any web page.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "@playwright/test";
import { CAPTURES, PROGRAM, test } from "./harness";

test("plain words in the filter box find a connection", async ({ page, dropscope }) => {
  await page.goto(`${(await dropscope("replay", "--serve", "mirror/host-frozen.pcap")).url}#/connections`);
  await page.getByRole("combobox").fill("198.51.100.12");
  await page.getByRole("combobox").press("Enter");
  await expect(page.getByText('Found by client == "198.51.100.12"')).toBeVisible();
  await expect(page.locator("tbody tr[aria-rowindex]")).toHaveCount(1);
});

test("Back returns to where the page and its list were scrolled", async ({ page, dropscope }) => {
  await page.goto(`${(await dropscope("replay", "--serve", "mirror/healthy.pcap")).url}#/connections/1`);
  const list = page.getByRole("region", { name: "Message list" });
  const positions = async () => [await page.evaluate(() => scrollY), await list.evaluate((it) => it.scrollTop)];
  await expect(page.getByRole("complementary")).toContainText("From the");
  await expect(page.getByRole("img", { name: /^Silence/ })).toBeVisible();
  await list.evaluate((scroller) => [scroller.scrollTo(0, 1500), scrollTo(0, 400)]);
  await page.getByRole("link", { name: "Findings" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Findings");
  await page.goBack();
  await expect.poll(positions).toEqual([400, 1500]);
});

test("a long value opens, and a field's bytes scroll into view", async ({ page, dropscope }) => {
  const { url } = await dropscope("replay", "--serve", "mirror/big-messages-loss.pcap", "--source", "games/cards-v1");
  const filter = encodeURIComponent("size > 1000");
  await page.goto(`${url}#/connections/1?filter=${filter}`);
  await page.getByRole("region", { name: "Message list" }).getByRole("link").first().click();
  const pane = page.getByRole("region", { name: "The message" });
  await pane.locator("summary", { hasText: "…" }).first().click();
  expect((await pane.locator(".whole").first().textContent())!.length).toBeGreaterThan(1000);
  await pane.locator(".hex").evaluate((bytes) => bytes.scrollTo(0, bytes.scrollHeight));
  await pane.locator(".field").first().hover();
  await expect(pane.locator(".digits .lit").first()).toBeInViewport();
});

test("several files all open, and a bad one among them is named", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "mirror/no-server-silent.pcap")).url);
  const names = ["cross-v66-to-v73", "cross-v89-to-v96", "v66-emote-long", "v66-emote-short", "v66-healthy"];
  const files = [...names.map((name) => `${name}.pcap`), "v66-healthy.messages.jsonl.gz"];
  await page.locator("input[type=file]").setInputFiles(files.map((file) => join(CAPTURES, "mirror-eras", file)));
  await expect(page.getByRole("alert")).toContainText("v66-healthy.messages.jsonl.gz");
  await expect(page.getByLabel("Capture").getByRole("option")).toHaveText([
    "no-server-silent.pcap",
    ...files.slice(0, -1),
  ]);
});

test("a bandwidth row leads to its own messages, in the chosen time", async ({ page, dropscope }) => {
  const { url } = await dropscope("replay", "--serve", "mirror/emote-flood.pcap");
  const { start } = await (await page.request.get(`${url}api/v1/connections/2`)).json();
  await page.goto(`${url}#/bandwidth?by=calls&connection=2&from=${start + 1}&to=${start + 4}`);
  const row = page.locator("tr[aria-rowindex]", { hasText: / 0x[0-9A-F]{4}/ }).first();
  const counted = await row.locator("td").nth(5).textContent();
  await row.getByRole("link").click();
  await expect(page.getByRole("region", { name: "Messages" })).toContainText(new RegExp(`^Messages${counted} message`));
});

test("the HTML report works where the browser refuses storage", async ({ page }, info) => {
  const report = info.outputPath("report.html");
  execFileSync(PROGRAM, ["replay", "mirror/no-server-silent.pcap", "--html", report], { cwd: CAPTURES });
  await page.addInitScript(() =>
    Object.defineProperty(window, "localStorage", {
      get() {
        throw new DOMException("refused", "SecurityError");
      },
    }),
  );
  await page.goto(pathToFileURL(report).href);
  await page.getByRole("button", { name: "Switch to the dark theme" }).click();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
});
