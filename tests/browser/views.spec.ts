// Lists, filters and tables, by mouse and by keyboard.

import { expect } from "@playwright/test";
import { TWO_BUILDS, expectAccessible, test } from "./harness";

const INCIDENTS = ["emote-new-to-old", "host-frozen", "reconnect-loop"].map((name) => `mirror/${name}.pcap`);
const VIEWS = {
  "/": "Timeline",
  "/connections": "Round trip",
  "/connections/2": "The server reads",
  "/findings": "host-stall",
  "/bandwidth": "Share of bytes",
  "/objects": "Prefab",
  "/objects/192.0.2.10%3A7777/1": "History",
};

for (const colorScheme of ["light", "dark"] as const) {
  test(`every view has a URL and is accessible in the ${colorScheme} theme`, async ({ page, dropscope }) => {
    const { url } = await dropscope("replay", "--serve", ...INCIDENTS, ...TWO_BUILDS);
    await page.emulateMedia({ colorScheme });
    for (const [path, text] of Object.entries(VIEWS)) {
      await page.goto(`${url}#${path}`);
      await expect(page.locator("main")).toContainText(text);
      await expectAccessible(page);
      for (const width of [960, 1280]) {
        await page.setViewportSize({ width, height: 860 });
        await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
      }
    }
    await expect(page.locator("html")).toHaveAttribute("data-theme", colorScheme);
  });
}

test("connections are filtered with completion, and sorted", async ({ page, dropscope }) => {
  await page.goto(`${(await dropscope("replay", "--serve", ...INCIDENTS, ...TWO_BUILDS)).url}#/connections`);
  const [filter, rows] = [page.getByRole("combobox"), page.locator("tbody tr[aria-rowindex]")];
  await expect(rows).toHaveCount(12);
  await filter.pressSequentially("cau");
  await page.getByRole("option", { name: /^cause/ }).click();
  await filter.pressSequentially("== time");
  await expect(page.getByRole("option")).toHaveText(['"timeout"']);
  for (const key of ["ArrowDown", "Enter", "Enter"]) await filter.press(key);
  await expect(rows).toHaveText(Array(3).fill(/timeout/));
  await page.getByRole("link", { name: "Lasted" }).click();
  await expect(rows).toHaveText([/12\.4 s/, /13\.1 s/, /13\.6 s/]);

  await filter.fill('name == "Cards.EmoteMessage" && fields.EmoteId == 9');
  await filter.press("Enter");
  await expect(rows).toHaveText([/payload-mismatch/]);
  await filter.fill("rtt > 1 && cuase == 2");
  await filter.press("Enter");
  await expect(page.getByRole("alert")).toContainText("cause");
  expect(await page.getByRole("alert").textContent()).toContain(`\n${" ".repeat(11)}^\n`);
});

test("pings are folded away, and the arrow keys walk the messages", async ({ page, dropscope }) => {
  await page.goto(`${(await dropscope("replay", "--serve", INCIDENTS[0], ...TWO_BUILDS)).url}#/connections/1`);
  const [list, inspector] = [page.getByRole("region", { name: "Message list" }), page.getByRole("complementary")];
  await list.locator("tr", { hasText: "ReadyMessage" }).getByRole("link").click();
  await expect(list).not.toContainText("NetworkPingMessage");
  await page.keyboard.press("ArrowDown");
  await expect(inspector.getByRole("heading", { level: 2 })).toHaveText("Mirror.AddPlayerMessage");
  await page.getByLabel("Show pings").check();
  await expect(list).toContainText("NetworkPingMessage");
  await list.evaluate((scroller) => [scroller.scrollIntoView(false), scroller.scrollTo(0, scroller.scrollHeight)]);
  const last = await list.locator("table").getAttribute("aria-rowcount");
  expect(Number(last)).toBeGreaterThan(200);
  await expect(list.locator(`tr[aria-rowindex="${last}"]`)).toBeInViewport();
});

test("bandwidth counts only the chosen time", async ({ page, dropscope }) => {
  await page.goto(`${(await dropscope("replay", "--serve", ...INCIDENTS, ...TWO_BUILDS)).url}#/bandwidth`);
  await page.getByRole("link", { name: "Remote call" }).click();
  const table = page.getByRole("region", { name: "Bandwidth" });
  await expect(table).toContainText("TargetReplayRoundEnd");
  const chart = page.getByRole("img", { name: /^Traffic/ });
  await chart.dragTo(chart, { sourcePosition: { x: 68, y: 40 }, targetPosition: { x: 300, y: 40 }, steps: 4 });
  await expect(table).not.toContainText("TargetReplayRoundEnd");
  await expect(table).toContainText("RpcCardPlayed");
});
