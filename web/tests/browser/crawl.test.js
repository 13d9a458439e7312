// Follows every kind of link and mark on every page of each example, and of the corpus where it is present.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatDuration, parseQuantity } from "../../src/core/format/units";
import { ROOT } from "../../tools/drive.js";
import { installCrawler } from "./crawler.js";
import { setUpWorkbench } from "./harness.js";

const EXAMPLES = join(ROOT, "examples");
const folders = readdirSync(EXAMPLES, { withFileTypes: true }).filter((one) => one.isDirectory());
const runs = Object.fromEntries(folders.map(({ name }) => [name, join(EXAMPLES, name)]));
delete runs.generate;
runs["gpu-training"] = join(runs["gpu-training"], "before");
runs.precision = join(runs.precision, "fp16");
const RESNET = join(ROOT, "../shared/corpus/pytorch/mi300-ddp-resnet");
if (existsSync(RESNET)) runs.resnet = RESNET;
/** For the views that compare: the view, and the run to put beside the one that is crawled. */
const PARTNERS = { "gpu-training": ["compare", "after"], precision: ["numerics", "fp32"] };
const bench = setUpWorkbench({
  ...runs,
  after: join(EXAMPLES, "gpu-training/after"),
  fp32: join(EXAMPLES, "precision/fp32"),
});

const crawler = (action, given) => bench.page.evaluate(([name, one]) => window.crawler[name](one), [action, given]);
const nanos = (text) => parseQuantity(text.replace(/ a step.*/, ""), "ns");

const FLAG = /(?<![\w-])--[a-z][\w-]*/g;
const INTERFACE = readFileSync(join(ROOT, "tests/program/interface.txt"), "utf8").split("\n");
const VIEW_FLAGS = new Set(INTERFACE.filter((line) => line.includes(" --table")).flatMap((line) => line.match(FLAG)));

/** Only what is typed into another program, such as a profiler, may be shown as code. */
function terminalWords({ prose, code, tips }) {
  const isOwn = (text) => VIEW_FLAGS.has(text) || /^opscope (?!capture)/.test(text);
  return new Set([
    ...prose.filter((text) => text.includes("`") || text.match(FLAG)),
    ...code.filter(isOwn),
    // A tooltip cannot mark code.
    ...tips.filter((text) => text.includes("`") || text.match(FLAG)?.some(isOwn)),
  ]);
}

/** Rows of one of a page's tables, with their hidden columns. */
async function recordsOf(hash, table, query) {
  const [run, view, given = ""] = hash.split(/[/?]/).slice(2);
  const address = bench.server.address.replace("?", `api/v1/runs/${run}/views/${view}/tables/${table}?`);
  const { columns, rows } = await (await fetch(`${address}&${given}&${query}`)).json();
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, place) => [name, row[place]])));
}

const differs = (what, shown, wanted) => (shown === wanted ? "" : `its ${what} is ${shown}, not ${wanted}`);

/** For the tables that give it, the length of the call that a row leads to: the longest of a total, or its own. */
const CALL_LENGTHS = { kernels: "max_ns", ops: "host_max_ns", dispatches: "time_ns" };

function faultOfSpan(target, params, link, record) {
  if (!target.matches.includes(" of ")) return target.matches;
  const names = [target.span["Full name"], target.drawer, target.span.Operator];
  if (!names.some((name) => name && (name.startsWith(params.get("find")) || name === link.name)))
    return `shows ${target.drawer}`;
  const length = record?.[CALL_LENGTHS[link.row.table]];
  if (length) return differs("length", target.span.Duration, formatDuration(length));
  if (record?.allocated_at_ns != null) {
    const since = record.allocated_at_ns - nanos(target.span.Start);
    return since >= 0 && since <= 1.01 * nanos(target.span.Duration) ? "" : "is not the call that allocated the block";
  }
  const sizes = (text = "") => text.match(/\d+/g)?.join() ?? "";
  const shapes = target.span["Input shapes"];
  return !shapes || sizes(shapes).startsWith(sizes(params.get("shapes") ?? "")) ? "" : `has the shapes ${shapes}`;
}

function faultOfRows(target, params, figures) {
  if (params.has("table") && target.table !== params.get("table")) return `shows the table ${target.table}`;
  if (params.has("table") && !target.rows) return "has no rows";
  // A mark that stands for a whole page, as a share of the device's time does, may be in its facts or charts.
  const isShown = (figure) =>
    target.cells.includes(figure) || (!params.has("match") && target.summary.includes(figure));
  const lacking = figures.filter((figure) => figure && !isShown(figure));
  return lacking.length ? `lacks ${lacking.join(", ")}` : "";
}

/** No row holds the time of all compute. Its kernels add up to no less, since they may overlap or lie outside the steps. */
async function faultOfCompute({ href, figures: [figure] }) {
  const kernels = await recordsOf(href, "kernels", "where=kind:eq:compute&limit=10000");
  const sum = kernels.reduce((total, { time_ns, time_cycles }) => total + (time_ns ?? time_cycles), 0);
  const share = nanos(figure) ?? parseQuantity(figure, "cycles");
  return sum >= 0.99 * share ? "" : `its kernels take ${formatDuration(sum)}`;
}

/** What is wrong with the page that a link leads to. */
async function faultOfLink(from, link) {
  const [target, [record]] = await Promise.all([
    crawler("target", link.href),
    link.row ? recordsOf(from, link.row.table, `offset=${link.row.index}&limit=1`) : [],
  ]);
  const params = new URLSearchParams(link.href.split("?")[1]);
  if (target.alert) return target.alert;
  if (params.has("find")) return faultOfSpan(target, params, link, record);
  if (params.has("area") && record) return differs("length", target.drawer.split(" on ")[0], link.name);
  if (target.inView && record) {
    // The view also holds the step's launches, which may come long before.
    const isWhole = !(record.time_ns > nanos(target.inView));
    return isWhole ? differs("step", target.step, link.name) : `shows only ${target.inView} of the step`;
  }
  if (params.has("opt.fix") && link.saving)
    return differs("saving", target.facts.Saves?.split(" a step")[0], link.saving);
  if (/\/kernels(\?step=[\d,]+)?$/.test(link.href) && link.figures.length === 1) return faultOfCompute(link);
  return faultOfRows(target, params, link.figures);
}

/** Points at a mark that is no link, and clicks it: its row must have the figures of its tooltip. */
async function faultOfPlot(from, title) {
  const { page } = bench;
  await crawler("open", from);
  const mark = await crawler("mark", { title });
  if (!mark) return "draws nothing";
  await page.mouse.move(...mark);
  const tip = page.locator(".chart-tip .row:not(:has-text('Total')) .figure");
  await tip.first().waitFor();
  const figures = await tip.allTextContents();
  await page.mouse.click(...mark);
  const hash = await page.evaluate(() => window.location.hash);
  if (hash === from) return "leads nowhere";
  const target = await crawler("target");
  // After its first figure, a tooltip may list those of several rows.
  const shown = [figures[0], figures.slice(1).find((figure) => target.cells.includes(figure)) ?? figures[1]];
  return target.alert ?? faultOfRows(target, new URLSearchParams(hash.split("?")[1]), shown);
}

// Plots are slow to click, so each is tried on the first run that has it.
const clickedPlots = new Set();

test.each(Object.keys(runs))(
  "no link of %s is a dead end",
  async (run) => {
    const { page } = bench;
    await bench.visit(run);
    await page.evaluate(installCrawler);
    const pages = await page.locator("nav a").evaluateAll((links) => links.map((link) => link.getAttribute("href")));
    const [view, partner] = PARTNERS[run] ?? [];
    if (view) pages.push(`#/v1/${bench.ids[partner]}/${view}?with=${bench.ids[run]}`);
    const [faults, followed] = [[], new Set()];
    for (const hash of pages) {
      const name = hash.split("/").at(-1);
      const note = (what, fault) => fault && faults.push(`${name}: ${what.slice(0, 260)}: ${fault}`);
      const found = await crawler("survey", hash);
      for (const text of terminalWords(found)) note(text, "is written for a terminal");
      for (const rule of found.bareFindings) note(rule, "leads nowhere");
      for (const link of found.links) {
        if (followed.has(link.href)) continue;
        followed.add(link.href);
        note(`${link.kind} → ${link.href}`, await faultOfLink(hash, link));
      }
      for (const title of found.plots) {
        if (clickedPlots.has(title)) continue;
        clickedPlots.add(title);
        note(title, await faultOfPlot(hash, title).catch((error) => error.message.slice(0, 40)));
      }
    }
    expect(pages.length).toBeGreaterThan(1);
    expect(faults, run).toEqual([]);
  },
  300_000,
);
