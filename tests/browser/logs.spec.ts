// Logs on the page, and a connection that was captured at both ends.

import { expect } from "@playwright/test";
import { expectAccessible, test } from "./harness";

const THREW = `Disconnecting connection: connection(5) because handling a message of type Cards.EmoteMessage caused an Exception. Reason: System.IndexOutOfRangeException: <img src=x>
  at Cards.Server_Social.OnEmote (Cards.EmoteMessage msg) [0x0] in Assets/Server_Social.cs:21`;

test("a dropped log shows its lines, and settles the open capture's verdict", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "mirror/handler-exception-server.pcap")).url);
  const buffer = Buffer.from(`\ufeffstarting\r\n${THREW}`, "utf16le");
  await page.locator("input[type=file]").setInputFiles({ name: "Player.log", mimeType: "text/plain", buffer });
  await expect(page.getByRole("list", { name: "Evidence" })).toContainText("Line 3at Cards.Server_Social.OnEmote");
  await expect(page.locator("img")).toHaveCount(0);
  await expectAccessible(page);
  await page.getByRole("link", { name: "Connection 2" }).click();
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText(/certain.*Player\.log:3/s);
});

test("a line can be pasted anywhere, or into the log page's box", async ({ page, dropscope }) => {
  await page.goto((await dropscope("replay", "--serve", "mirror-eras/v96-healthy.pcap")).url);
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  await page.evaluate(() => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "KcpPeer: dropped message with invalid cookie: 0 expected: 5.");
    document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await expect(page.getByText("No action is needed")).toBeVisible();
  await page.getByLabel("Paste lines").fill("the level has loaded");
  await page.getByRole("button", { name: "Explain" }).click();
  await expect(page.getByText("Nothing about networking in 1 line")).toBeVisible();
});

test("the sequence shows what left one end and never reached the other", async ({ page, dropscope }) => {
  const files = ["server", "client"].map((end) => `../tests/captures/uplink-cut.${end}.pcapng.gz`);
  await page.goto(`${(await dropscope("replay", "--serve", ...files)).url}#/connections/1`);
  const moments = page.getByRole("region", { name: "Last moments" });
  await expect(moments.getByText("never arrived").first()).toBeVisible();
  await expect(moments.getByText(/arrived in \d+ ms/).first()).toBeVisible();
  await expectAccessible(page);
});
