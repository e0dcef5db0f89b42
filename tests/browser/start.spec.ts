// `dropscope open`, from an empty start page, with no flag given.

import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Page, type Route, expect } from "@playwright/test";
import { CAPTURES, datagrams, expectAccessible, play, socket, test } from "./harness";

const CASE = "mirror/emote-new-to-old.pcap";
const [OLD, NEW] = ["cards-v1", "cards-v2"].map((build) => join(CAPTURES, "games", build));

test.skip(process.platform !== "linux", "only Linux lets a test stand in for the browser's launcher");

test.beforeEach(async ({ page, lastOpened }) => {
  await page.goto(await lastOpened());
  await expect(page.getByRole("heading", { name: "Why was the player dropped?" })).toBeVisible();
});

async function chooseFolder(page: Page, button: string, folder: string) {
  await page.getByRole("button", { name: button }).click();
  await page.getByLabel("Folder", { exact: true }).fill(folder);
  await page.getByRole("button", { name: "Use this folder" }).click();
}

/** From the overview to the field that the server could not read, and to its line of C#. */
async function showTheField(page: Page) {
  await page.getByRole("link", { name: /was dropped by EmoteMessage/ }).click();
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText(/payload-mismatch.*EmoteIndex/s);
  await page.locator(".stopped").getByRole("link", { name: "cards-v1/Net/Messages.cs:12" }).click();
  await expect(page.getByRole("dialog").locator("mark")).toContainText("EmoteIndex");
}

test("by files: a capture, then the project, to the field, its line and the editor", async ({ page, lastOpened }) => {
  expect(page.url()).not.toContain("secret");
  await expectAccessible(page);
  await page.locator("input[type=file]").setInputFiles(join(CAPTURES, CASE));
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  await expect(page.getByText("EmoteMessage")).toHaveCount(0);
  await chooseFolder(page, "Choose the project…", OLD);
  const download = page.waitForEvent("download");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await page.getByRole("button", { name: "Save a report" }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toContain("was dropped by EmoteMessage");
  await page.reload();
  await showTheField(page);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Open in your editor" }).click();
  await expect.poll(lastOpened).toBe(join(OLD, "Net/Messages.cs"));
});

test("through the proxy: the port from the project, to the field and its line", async ({ page }, info) => {
  const [server, project] = [await socket(), info.outputPath("cards-v1")];
  cpSync(OLD, project, { recursive: true });
  const script = (guid: string) => `m_GameObject: {fileID: 1}\n  m_Script: {fileID: 11500000, guid: ${guid}, type: 3}`;
  const parts = `m_Component:${[4, 2, 3].map((id) => `\n  - component: {fileID: ${id}}`).join("")}`;
  writeFileSync(
    join(project, "Game.unity"),
    `%YAML 1.1\n--- !u!1 &1\nGameObject:\n  ${parts}\n  m_Name: NetworkManager\n` +
      `--- !u!4 &4\nTransform:\n  m_GameObject: {fileID: 1}\n` +
      `--- !u!114 &2\nMonoBehaviour:\n  ${script("8aab4c8111b7c411b9b92cf3dbc5bd4e")}\n  transport: {fileID: 3}\n` +
      `--- !u!114 &3\nMonoBehaviour:\n  ${script("6b0fecffa3f624585964b0d0eb21b18e")}\n  port: ${server.address().port}\n`,
  );
  await chooseFolder(page, "Choose the project…", project);
  await expect(page.getByLabel("Your server")).toHaveValue(`127.0.0.1:${server.address().port}`);

  const taken = await socket();
  await page.getByLabel("Proxy's port").fill(String(taken.address().port));
  await page.getByRole("button", { name: "Start watching" }).click();
  await expect(page.getByRole("alert")).toContainText("is in use by another program");
  const port = /such as (\d+)/.exec(await page.getByRole("alert").innerText())![1];
  await page.getByLabel("Proxy's port").fill(port);
  await page.getByRole("button", { name: "Start watching" }).click();
  await expect(page.getByRole("region", { name: "Connect the client" })).toContainText(`.Port = ${port};`);
  await expect(page.getByRole("region", { name: "What to check" })).toContainText("No packet has reached");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Stop watching" }).click();
  await expect(page.getByLabel("Proxy's port")).toHaveValue(port);
  await page.getByRole("button", { name: "Start watching" }).click();
  await expect(page.getByRole("region", { name: "What to check" })).toBeVisible();

  await play(datagrams(CASE), server, Number(port));
  await showTheField(page);
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Stop watching" }).click();
  await expect(page.getByText("● Live")).toHaveCount(0);
});

test("bad input gets its cure on the page, and two builds are compared", async ({ page }, info) => {
  const buffer = Buffer.from("PK\x03\x04\x14\0\0\0\x08\0kicked.pcap");
  await page.locator("input[type=file]").setInputFiles({ name: "kicked.zip", mimeType: "application/zip", buffer });
  await expect(page.getByRole("alert")).toContainText("kicked.zip is a zip archive; unpack it");
  await page.getByRole("button", { name: "Dismiss" }).click();
  mkdirSync(info.outputPath("Photos"));
  await chooseFolder(page, "Choose the project…", info.outputPath("Photos"));
  await expect(page.getByRole("alert")).toContainText("is not a Unity project. Choose the folder that holds Assets");
  await expectAccessible(page);
  await page.keyboard.press("Escape");
  await chooseFolder(page, "Choose the project…", NEW);
  await chooseFolder(page, "Choose its folder…", OLD);
  await page.getByRole("link", { name: "Compare the two builds" }).click();
  await expect(page.getByRole("article").filter({ hasText: "Cards.EmoteMessage" })).toContainText("disconnect");
  await expectAccessible(page);
});

test("a path that is pasted replaces the folder on offer, before it is listed and after", async ({ page }) => {
  for (const isListed of [false, true]) {
    const listing = new Promise<Route>((hold) => void page.route("**/open/folders*", hold, { times: 1 }));
    await page.getByRole("button", { name: "Choose the project…" }).click();
    if (!isListed) await page.keyboard.insertText(OLD);
    await (await listing).continue();
    await expect(page.getByRole("list", { name: "Folders" })).toBeVisible();
    if (isListed) await page.keyboard.insertText(OLD);
    await expect(page.getByLabel("Folder", { exact: true })).toHaveValue(OLD);
    await page.getByRole("button", { name: "Close" }).click();
  }
});

test("another browser gets nothing, and the demo plays until Quit", async ({ page, browser, lastOpened }) => {
  await page.getByRole("button", { name: "Play the demo" }).click();
  await expect(page.getByText("The demo is playing")).toBeVisible();
  const stranger = await browser.newPage();
  await stranger.goto(await lastOpened());
  await expect(stranger.getByText("This browser has no access")).toBeVisible();
  await stranger.close();
  await page.getByRole("link", { name: "Start", exact: true }).click();
  await page.getByRole("button", { name: "Quit" }).click();
  await expect(page.getByText("dropscope has quit")).toBeVisible();
  await expect
    .poll(() =>
      fetch(page.url()).then(
        ({ ok }) => ok,
        () => false,
      ),
    )
    .toBe(false);
});
