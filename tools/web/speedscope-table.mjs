// usage: node speedscope-table.mjs FILE PROFILES
// Opens FILE in speedscope, and prints each row of each profile's table as [name, total, self].
import { launch } from "./browser.mjs";

const [file, profiles] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage();
await page.setViewport({ width: 1600, height: 9000 });
await page.goto(new URL("node_modules/speedscope/dist/release/index.html", import.meta.url).href);
await (await page.waitForSelector("input[type=file]")).uploadFile(file);
await page.waitForFunction(() => document.title !== "speedscope");

const rows = [];
for (let profile = 1; profile <= Number(profiles); profile++) {
  if (profile > 1) {
    await page.keyboard.press("n");
    await page.waitForFunction(
      (text) => document.body.innerText.includes(text),
      {},
      `(${profile}/${profiles})`,
    );
  }
  await page.keyboard.press("3");
  await page.waitForSelector("tr:has(td):not([title])");
  await page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
  const cells = await page.$$eval("tr:has(td):not([title])", (all) =>
    all.map((row) => [...row.cells].map((cell) => cell.textContent)),
  );
  rows.push(...cells.map(([total, self, name]) => [name, total, self]));
}
console.log(JSON.stringify(rows));
await browser.close();
