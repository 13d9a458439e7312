// The measurements of bench/browser.py: node web/tools/bench.js TRACE REPEATS
import { execFileSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { PROGRAM, settled, startBrowser, startServer } from "./drive.js";

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

// For a second after a window opens or closes, Chromium is busy with pages of its own.
const browserAtRest = () => setTimeout(1500);

function summarySeconds(trace) {
  const start = performance.now();
  execFileSync(PROGRAM, ["summary", trace], { stdio: "ignore" });
  return (performance.now() - start) / 1000;
}

/** From starting the program to the last chart, in a window that is already open and has nothing cached. */
async function overviewSeconds(browser, trace) {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  await browserAtRest();
  const start = performance.now();
  const server = await startServer([trace]);
  try {
    await page.goto(server.address, { waitUntil: "commit" });
    await settled(page);
    const seconds = (performance.now() - start) / 1000;
    if ((await page.locator(".chart").count()) === 0) throw new Error(await page.innerText("main"));
    return seconds;
  } finally {
    await page.close();
    await server.stop();
  }
}

/** The most that the heap held, garbage included, while zooming through the timeline and visiting every page. */
async function peakHeapBytes(browser, trace) {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  const inspector = await page.context().newCDPSession(page);
  const server = await startServer([trace]);
  let peak = 0;
  async function sample() {
    await settled(page);
    peak = Math.max(peak, (await inspector.send("Runtime.getHeapUsage")).usedSize);
  }
  try {
    await page.goto(server.address);
    await sample();
    for (const link of await page.locator("nav > a").all()) {
      await link.click();
      await sample();
    }
    await page.getByRole("link", { name: "Timeline", exact: true }).click();
    await sample();
    for (const key of "wdwawdsss") {
      await page.keyboard.down(key);
      for (let tick = 0; tick < 10; tick++) await page.waitForTimeout(100).then(sample);
      await page.keyboard.up(key);
    }
    return peak;
  } finally {
    await server.stop();
  }
}

const [trace, repeats] = process.argv.slice(2);
const browser = await startBrowser();
try {
  const [summaries, overviews] = [[], []];
  for (let round = 0; round < Number(repeats); round++) {
    await browserAtRest();
    summaries.push(summarySeconds(trace));
    overviews.push(await overviewSeconds(browser, trace));
  }
  const heap_bytes = await peakHeapBytes(browser, trace);
  console.log(JSON.stringify({ summary_seconds: median(summaries), overview_seconds: median(overviews), heap_bytes }));
} finally {
  await browser.close();
}
