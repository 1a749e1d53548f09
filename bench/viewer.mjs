// Times a viewer in Chromium, and prints the milliseconds to its first view and to some answers.
//   node viewer.mjs CHROMIUM dwell|job PAGE.html | node viewer.mjs CHROMIUM speedscope PROFILE
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const web = new URL("../web/", import.meta.url);
const { chromium } = createRequire(web)("playwright-core");
const [executablePath, tool, file] = process.argv.slice(2);

const browser = await chromium.launch({
  executablePath,
  args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
});
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.setDefaultTimeout(300_000);

/** Until the action's work is done, and the frame that shows it has been drawn. */
async function time(action) {
  const start = performance.now();
  await action();
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  return performance.now() - start;
}

const FIVE = [0, 1, 2, 3, 4];
const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

function open(view, selector) {
  return time(async () => {
    await page.goto(`${pathToFileURL(file)}#view=${view}`);
    await page.waitForSelector(selector, { state: "attached" });
  });
}

async function selectRange(plot, from, to) {
  await page.mouse.move(plot.x + plot.width * from, plot.y + 40);
  await page.mouse.down();
  await page.mouse.move(plot.x + plot.width * to, plot.y + 40);
  await time(() => {});
  return time(() => page.mouse.up());
}

/** Selects five ranges, zooms five times, and then chooses five threads. */
async function dwell() {
  const first = await open("flame", ".flame canvas");
  const [plot, flame] = await Promise.all(
    [".plot canvas", ".flame canvas"].map((canvas) => page.locator(canvas).boundingBox()),
  );
  const answers = [];
  for (const i of FIVE) answers.push(await selectRange(plot, 0.05 * (i + 1), 0.9 - 0.05 * i));
  await page.keyboard.press("Escape");
  for (const i of FIVE)
    answers.push(await time(() => page.mouse.click(flame.x + 2, flame.y + 20 * (11 + i) + 10)));
  for (const i of FIVE)
    answers.push(await time(() => page.mouse.click(plot.x - 100, plot.y + 97 + 22 * i)));
  return [first, median(answers), Math.max(...answers)];
}

/** Goes to each of the eight MPI panels; there selects a range, then ranks, and drops both. */
async function job() {
  const first = await open("summary", ".findings");
  const plot = await page.locator(".plot canvas").boundingBox();
  const answers = [];
  const press = async (key) => answers.push(await time(() => page.keyboard.press(key)));
  for (const panel of "23456789") {
    await press(panel);
    answers.push(await selectRange(plot, 0.1, 0.8));
    await page.locator(".rank-field").fill("10-2047");
    await press("Enter");
    await page.locator(".lanes").focus();
    await press("Escape");
  }
  return [first, median(answers), Math.max(...answers)];
}

/** It has no filters, so this only zooms. */
async function speedscope() {
  await page.goto(new URL("node_modules/speedscope/dist/release/index.html", web).href);
  const first = await time(async () => {
    await page.setInputFiles("input[type=file]", file);
    await page.getByText("Left Heavy").waitFor({ state: "attached" });
  });
  const answers = [];
  for (let i = 0; i < FIVE.length; i++) answers.push(await time(() => page.keyboard.press("+")));
  return [first, median(answers), Math.max(...answers)];
}

console.log((await { dwell, job, speedscope }[tool]()).join(" "));
await browser.close();
