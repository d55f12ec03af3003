// Makes pages and works them as a user would. $TRACEMILL names the program, and $BROWSER the browser.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "./browser.mjs";

export const isFirefox = process.env.BROWSER === "firefox";
export const upTo = (count) => [...Array(count).keys()];
export const fixture = (name) => fileURLToPath(new URL(`../../testdata/${name}`, import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "page-"));
export const surprises = [];
const browser = await launch(isFirefox ? "firefox" : "chromium");
export const page = await browser.newPage();
page.on("pageerror", (error) => surprises.push(error.message));
page.on("dialog", (dialog) => surprises.push(dialog.message()));
page.on(
  "request",
  (request) => /^(file|blob|data|about):/.test(request.url()) || surprises.push(request.url()),
);

export async function close() {
  await browser.close();
  rmSync(folder, { recursive: true });
}

export function tracemill(words, input) {
  const done = spawnSync(process.env.TRACEMILL, words, { input, cwd: folder, maxBuffer: 1e9 });
  if (![0, 1, 3].includes(done.status)) throw new Error(String(done.stderr));
  return done.stdout;
}

/** See tests/write_trace.c for the lines. */
export function writeTrace(lines) {
  const file = join(folder, "made.tmill");
  execFileSync(join(dirname(process.env.TRACEMILL), "write-trace"), [file], {
    input: lines.join("\n") + "\n",
  });
  return file;
}

/** Waits until the page has drawn what the last action changed. */
export const settle = () =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
  });

export async function visit(url, width = 1200) {
  await page.goto("about:blank");
  await page.setViewport({ width, height: 1500 });
  await page.goto(url);
  await page.waitForSelector("body[data-ready]");
  await settle();
}

/** Returns the page's path. */
export async function open(words, { input, width, command = "convert" } = {}) {
  const file = join(folder, "run.html");
  tracemill([command, ...words, "-o", file], input);
  await visit(pathToFileURL(file).href, width);
  return file;
}

export const textOf = (selector) => page.$eval(selector, (found) => found.textContent);
export const textsOf = (selector) =>
  page.$$eval(selector, (all) => all.map((found) => found.textContent));
export const boxOf = async (selector) => (await page.$(selector)).boundingBox();

export async function clickOn(selector, text) {
  const index = (await textsOf(selector)).findIndex((each) => each.startsWith(text));
  await (await page.$$(selector))[index].click();
  await settle();
}

export async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await settle();
}

export async function goBack() {
  await page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("popstate", () => resolve(), { once: true });
        history.back();
      }),
  );
  await settle();
}

/** Whether nothing hides an element's middle, and it needs no scrolling. */
export const isInSight = (selector) =>
  page.$eval(selector, (found) => {
    const { x, y, width, height } = found.getBoundingClientRect();
    return found.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

/** A picture of a bit of an element, at a fraction of its width. */
export async function lookAt(selector, fraction) {
  const { x, y, width } = await boxOf(selector);
  const clip = { x: Math.round(x + fraction * width), y: Math.round(y + 6), width: 12, height: 8 };
  return page.screenshot({ clip, encoding: "base64", captureBeyondViewport: false });
}

/** From and to are fractions of the first lane. */
export async function drag(from, to) {
  const { x, y, width } = await boxOf("#lanes .plot");
  await page.mouse.move(Math.round(x + from * width), Math.round(y + 9));
  await page.mouse.down();
  await page.mouse.move(Math.round(x + to * width), Math.round(y + 9));
  await page.mouse.up();
  await settle();
}

/** The name of the frame at a fraction of the graph's width and a depth, from its tip. */
export async function frameAt(fraction, depth) {
  const { x, y, width } = await boxOf("#frames");
  await page.mouse.move(Math.round(x + fraction * width), Math.round(y + 20 * depth + 10));
  await settle();
  return (await textOf("#tip")).split("\n")[0];
}

/** The colour of a canvas at fractions of its size, as [red, green, blue, alpha]. */
export const colourAt = (selector, x, y) =>
  page.$eval(
    selector,
    (canvas, x, y) => [
      ...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data,
    ],
    x,
    y,
  );

/** The cells of every row, read by scrolling through the table. */
export const readTable = () =>
  page.$eval("#functions", async (table) => {
    const rows = new Map();
    for (let top = 0; top < table.scrollHeight; top += table.clientHeight || 1) {
      table.scrollTop = top;
      table.dispatchEvent(new Event("scroll"));
      for (const row of table.querySelectorAll(".row"))
        rows.set(
          row.id,
          [...row.children].map((cell) => cell.textContent),
        );
    }
    table.scrollTop = 0;
    table.dispatchEvent(new Event("scroll"));
    return [...rows.values()];
  });

/** Runs `report` with the options that the page gives for its selection. */
export async function reportOnSelection(words) {
  const [options = ""] = await textsOf("#selection code");
  return JSON.parse(
    tracemill(["report", "--json", ...words, ...options.split(" ").filter(Boolean)]),
  );
}

export async function assertTotalsAgree(words) {
  const ours = (await readTable()).map((cells) =>
    [cells[4], cells[1], cells[3]].join(" ").replace(/(?<=\d),(?=\d{3})/g, ""),
  );
  const theirs = (await reportOnSelection(words)).functions.map(
    (row) => `${row.label ?? row.function} ${row.self} ${row.total}`,
  );
  assert.ok(theirs.length);
  assert.deepEqual(ours.sort(), theirs.sort());
}
