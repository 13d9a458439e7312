// node bench-graph.js PATH BOXES: prints the seconds from starting opscope until the graph page has drawn that many.
import { startBrowser, startServer } from "./drive.js";

const [path, boxes] = process.argv.slice(2);
const browser = await startBrowser();
const page = await browser.newPage();
const start = performance.now();
const server = await startServer([path]);
const { runs } = await (await fetch(server.address.replace("?", "api/v1/runs?"))).json();
await page.goto(`${server.address}#/v1/${runs[0].id}/graph`);
await page.waitForFunction(
  (label) => document.querySelector(".graph canvas")?.ariaLabel === label,
  `Graph of ${boxes} boxes`,
);
await page.evaluate(() => new Promise(requestAnimationFrame));
console.log((performance.now() - start) / 1000);
await Promise.all([browser.close(), server.stop()]);
