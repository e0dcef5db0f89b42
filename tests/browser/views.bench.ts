// How long each view takes to show, and how smoothly a long list scrolls, with a large capture open.
// usage: BENCH=1 CAPTURE=big.pcap DROPSCOPE=../../target/release/dropscope npx playwright test

import { test } from "./harness";

const SCROLLED_FRAMES = 240;

test("views of a large capture", async ({ page, dropscope }) => {
  const { url } = await dropscope("replay", "--serve", process.env.CAPTURE!, "--source", "games/cards-v1");
  const get = async (path: string) => (await page.request.get(`${url}api/v1/${path}`)).json();
  const [[capture], objects] = [await get("captures"), await get("objects?limit=1")];
  const busiest = (await get("connections?sort=bytes&descending=true&limit=1")).items[0].id;
  const row = "tbody tr[aria-rowindex]";
  const views = {
    "/": "a.lane",
    "/connections": row,
    "/connections?sort=rtt&filter=bytes > 1000": row,
    '/connections?filter=name == "Mirror.SceneMessage"': ".empty",
    [`/connections/${busiest}?routine=true`]: ".chart canvas",
    "/findings": ".finding, .empty",
    "/bandwidth": row,
    "/objects": row,
    [`/objects/${encodeURIComponent(objects.items[0].server)}/${objects.items[0].id}`]: row,
  };
  console.log(`${capture.packets} packets`);
  for (const [path, shown] of Object.entries(views)) {
    await page.goto("about:blank");
    await page.goto(`${url}#${path}`, { waitUntil: "commit" });
    const shownAt = await page.waitForFunction((part) => document.querySelector(part) && performance.now(), shown);
    console.log(`${String(Math.round((await shownAt.jsonValue())!)).padStart(5)} ms  ${path}`);
  }
  for (const path of ["/connections", `/connections/${busiest}?routine=true`]) {
    await page.goto(`${url}#${path}`);
    await page.locator(row).first().scrollIntoViewIfNeeded();
    const frames = await page.locator(".long-table").evaluate(async (list, count) => {
      const times = [];
      for (let last = await new Promise<number>(requestAnimationFrame); times.length < count;) {
        list.scrollTop += 90;
        const now = await new Promise<number>(requestAnimationFrame);
        times.push(now - last);
        last = now;
      }
      return times.toSorted((a, b) => a - b);
    }, SCROLLED_FRAMES);
    const at = (share: number) => frames[Math.floor(frames.length * share)].toFixed(0);
    console.log(`scrolling ${path}: a frame takes ${at(0.5)} ms at the median, ${at(0.95)} ms at the 95th percentile`);
  }
});
