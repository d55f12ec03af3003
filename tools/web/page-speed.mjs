// usage: node page-speed.mjs PAGE
// Prints the milliseconds that a page takes to open, and the most that it takes to answer an action.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { close, drag, page, surprises, visit } from "./page-driver.mjs";

await visit(pathToFileURL(resolve(process.argv[2])).href);
const opening = await page.evaluate(() => {
  window.slowest = 0;
  new PerformanceObserver((list) => {
    for (const { duration } of list.getEntries())
      window.slowest = Math.max(window.slowest, duration);
  }).observe({ type: "long-animation-frame" });
  return performance.now();
});
await page.click("#rows .name");
await page.click("#charts button:last-child");
await drag(0.02, 0.98);
await page.click("#charts button");
await page.type("#search", "0x8");
await page.keyboard.press("Enter");
await page.click("#reset");
for (const from of [0.1, 0.3]) await drag(from, 0.9);
console.log(Math.round(opening), Math.round(await page.evaluate(() => window.slowest)));
await close();
if (surprises.length) throw new Error(surprises.join("\n"));
