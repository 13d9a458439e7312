// Follows every kind of link on every page of each example, and of the corpus where it is present.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, settled } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";

const EXAMPLES = join(ROOT, "examples");
const folders = readdirSync(EXAMPLES, { withFileTypes: true }).filter((one) => one.isDirectory());
const runs = Object.fromEntries(folders.map(({ name }) => [name, join(EXAMPLES, name)]));
delete runs.generate;
runs["gpu-training"] = join(runs["gpu-training"], "before");
runs.precision = join(runs.precision, "fp16");
const RESNET = join(ROOT, "../shared/corpus/pytorch/mi300-ddp-resnet");
if (existsSync(RESNET)) runs.resnet = RESNET;
const bench = setUpWorkbench(runs);

/** One link of each kind: each of a finding's and of a share chart's, and the first of a chart or a column. */
function linksOnPage() {
  const found = new Map();
  for (const link of document.querySelectorAll("main a[href^='#/v1/']")) {
    const cell = link.closest("[role=gridcell]");
    const isPart = link.closest(".share-parts, .finding-links");
    if (link.closest(".share-bar") || link.classList.contains("empty")) continue;
    const kind = [
      link.closest("[aria-label]:not(a)")?.getAttribute("aria-label"),
      cell ? [...cell.parentElement.children].indexOf(cell) : isPart ? link.innerText : link.parentElement.className,
    ].join(" / ");
    const figure = link.closest(".bars") ? link.querySelector(".figure")?.textContent : undefined;
    const name = cell?.querySelector(".clipped").textContent;
    if (!found.has(kind)) found.set(kind, { kind, href: link.getAttribute("href"), figure, name });
  }
  return [...found.values()];
}

async function open(hash) {
  // An empty page between, so that nothing of the last one is taken for this one's.
  await bench.page.evaluate(() => void (window.location.hash = "#/v1"));
  await bench.page.locator(".shell").waitFor({ state: "detached" });
  await bench.page.evaluate((next) => void (window.location.hash = next), hash);
  await settled(bench.page);
}

/** What is wrong with the page that a link led to. */
async function faultOfTarget({ href, figure, name }) {
  const { page } = bench;
  const params = new URLSearchParams(href.split("?")[1]);
  if (await page.locator("main [role=alert]").count()) return page.locator("main [role=alert]").first().innerText();
  if (params.has("find")) {
    const matches = await page.getByLabel("Matches").innerText();
    if (!matches.includes(" of ")) return matches;
    const shown = await page.locator(".drawer h2").innerText();
    return [params.get("find"), name].includes(shown) || params.get("find").includes(shown) ? "" : `shows ${shown}`;
  }
  if (!params.has("table")) return "";
  const grid = page.getByRole("grid");
  const table = await grid.getAttribute("aria-label");
  if (table !== params.get("table")) return `shows the table ${table}`;
  if ((await grid.getAttribute("aria-rowcount")) === "1") return "has no rows";
  if (!figure) return "";
  await page.locator("[role=row][aria-rowindex]").first().click();
  const text = await page.locator(".tables").innerText();
  return text.includes(figure) ? "" : `lacks the figure ${figure}`;
}

test.each(Object.keys(runs))(
  "no link of %s is a dead end",
  async (run) => {
    const { page } = bench;
    await bench.visit(run);
    const pages = await page.locator("nav a").evaluateAll((links) => links.map((link) => link.getAttribute("href")));
    const [faults, followed] = [[], new Set()];
    for (const hash of pages) {
      await open(hash);
      const links = await page.evaluate(linksOnPage);
      for (const tab of (await page.getByRole("tab").all()).slice(1)) {
        await tab.click();
        await settled(page);
        links.push(...(await page.evaluate(linksOnPage)));
      }
      if (/`/.test(await page.locator("main").innerText())) faults.push(`${hash} shows a backtick`);
      for (const link of links) {
        if (followed.has(link.href)) continue;
        followed.add(link.href);
        await open(link.href);
        const fault = await faultOfTarget(link);
        if (fault) faults.push(`${hash.split("/").at(-1)}: ${link.kind} → ${link.href.slice(0, 160)}: ${fault}`);
      }
    }
    expect(pages.length).toBeGreaterThan(1);
    expect(faults).toEqual([]);
  },
  300_000,
);
