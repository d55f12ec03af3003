// The HTML page in headless Chromium. $TRACEMILL names the program.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "./browser.mjs";

const data = (name) => fileURLToPath(new URL(`../../testdata/${name}`, import.meta.url));
const capture = [data("pi/itt-2.01.dat"), "--symbols", data("pi/symbols")];
const tracemill = (words, input) =>
  execFileSync(process.env.TRACEMILL, words, { input, stdio: "pipe" });
const folder = mkdtempSync(join(tmpdir(), "page-"));
const browser = await launch();
const surprises = [];

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
  assert.deepEqual(surprises, []);
});

async function open(words, input) {
  const file = join(folder, "run.html");
  tracemill(["convert", ...words, "-o", file], input);
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("dialog", (dialog) => surprises.push(dialog.message()));
  page.on(
    "request",
    (request) => request.url().endsWith("run.html") || surprises.push(request.url()),
  );
  await page.goto(pathToFileURL(file).href);
  await page.locator("body[data-ready]").waitFor();
  return page;
}

const frame = (page, name) => page.locator(".frame").getByText(name, { exact: true });

/** Rows of the table, and of `report`, as "name self total". */
const tableOf = (page) =>
  page.$$eval("#functions tr", (rows) =>
    rows.map(({ cells }) => [4, 1, 3].map((i) => cells[i].textContent).join(" ")),
  );
const reportOf = (words) =>
  JSON.parse(tracemill(["report", "--json", ...words])).functions.map(
    (row) => `${row.function} ${row.self} ${row.total}`,
  );

test("the table agrees with report, and sorts", async () => {
  const page = await open([data("gdb/wcGDBLog.txt")]);
  assert.deepEqual((await tableOf(page)).sort(), reportOf([data("gdb/wcGDBLog.txt")]).sort());
  await page.click("th[data-key=total]");
  assert.equal((await tableOf(page))[0], "main 0 111");
});

test("a click zooms, and the button undoes it", async () => {
  const page = await open(["-"], "main;small;inner 10\nmain;large 90\n");
  const width = async (name) => (await frame(page, name).boundingBox()).width;
  assert.ok((await width("inner")) < 0.11 * (await width("main")));
  await frame(page, "small").click();
  assert.equal(await width("inner"), await width("main"));
  assert.equal(await frame(page, "large").count(), 0);
  await page.click("#unzoom");
  assert.equal(await frame(page, "large").count(), 1);
});

test("a search marks frames, and counts a stack once", async () => {
  const page = await open(["-"], "main;sort;sort_part 25\nmain;other 75\n");
  await page.fill("#search", "SORT");
  assert.equal(await page.textContent("#matches"), "25.0% matches");
  assert.deepEqual(await page.locator(".frame.match").allTextContents(), ["sort", "sort_part"]);
  assert.equal((await tableOf(page)).length, 2);
});

test("a range and a thread select what the filters do", async () => {
  const page = await open(capture);
  const plot = await page.locator("canvas").first().boundingBox();
  await page.mouse.move(plot.x + plot.width / 4, plot.y + 5);
  await page.mouse.down();
  await page.mouse.move(plot.x + plot.width / 2, plot.y + 5);
  await page.mouse.up();
  const [, from, to] = (await page.textContent("#selection")).match(/^(2\d\d) ms to (\d{3}) ms/);
  const range = ["--since", `+${from}ms`, "--until", `+${to}ms`];
  assert.deepEqual((await tableOf(page)).sort(), reportOf([...capture, ...range]).sort());
  await page.getByRole("button", { name: "Racer (412)" }).click();
  assert.deepEqual(
    (await tableOf(page)).sort(),
    reportOf([...capture, ...range, "--thread", "412"]).sort(),
  );
  await page.click("#clear");
  assert.equal((await tableOf(page)).length, reportOf(capture).length);
  assert.ok((await page.locator(".mark.load").count()) > 0);
});

test("gaps are marked and counted", async () => {
  const page = await open([data("itt/gaps.itt")]);
  assert.equal(await page.locator(".gap").count(), 3);
  assert.match(await page.textContent("#facts"), /211 samples missing/);
});

test("markup in a name stays text", async () => {
  const name = "</script><img src=x onerror=alert(1)>";
  const page = await open(["-"], `Thread 1 (LWP 1 "<!--${name}"):\n#0  ${name} ()\n`);
  await frame(page, name).hover();
  assert.ok((await page.textContent("#tip")).startsWith(name));
  assert.deepEqual(await tableOf(page), [`${name} 1 1`]);
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(!readFileSync(join(folder, "run.html"), "utf8").includes("<img"));
});

test("a trace with no samples still opens", async () => {
  assert.match(await (await open([data("itt/v2.01.itt")])).textContent("#facts"), /^0 samples/);
});
