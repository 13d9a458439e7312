// From a finding to its cause, and pictures whose values are known: the example's faults are planted.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { parseQuantity } from "../../src/core/format/units";
import { removeFolder, ROOT, scratchFolder, settled } from "../../tools/drive.js";
import { installCrawler } from "./crawler.js";
import { setUpWorkbench } from "./harness.js";
import { warmingUp } from "./synthetic.js";

const PLANTED = join(ROOT, "../shared/corpus/planted");
const hasCorpus = existsSync(PLANTED);
const planted = ["healthy", "slow-loader", "extra-layers", "ddp-healthy", "ddp-straggler"];
const folder = scratchFolder();
writeFileSync(join(folder, "trace.json"), warmingUp());
afterAll(() => removeFolder(folder));
const bench = setUpWorkbench({
  warming: folder,
  faulty: join(ROOT, "examples/gpu-training/before"),
  fixed: join(ROOT, "examples/gpu-training/after"),
  cpu: join(ROOT, "examples/pytorch-cpu"),
  fp32: join(ROOT, "examples/precision/fp32"),
  fp16: join(ROOT, "examples/precision/fp16"),
  tenstorrent: join(ROOT, "examples/tenstorrent"),
  ...(hasCorpus && { captures: join(PLANTED, "../paddle/synthetic-ddp") }),
  ...(hasCorpus && { resnet: join(PLANTED, "../pytorch/mi300-ddp-resnet") }),
  ...(hasCorpus && Object.fromEntries(planted.map((name) => [name, join(PLANTED, name)]))),
});

const finding = (text) => bench.page.locator(".findings li", { hasText: text }).first();
const nanos = (text) => parseQuantity(text.replace("+", ""), "ns");

async function follow(text, link) {
  await finding(text).getByRole("link", { name: link }).click();
  await settled(bench.page);
}

test.each([
  ["log_activation_norm", "model.py(9): log_activation_norm"],
  ["holds the others up", "data.py(14): augment"],
])("one click from the overview puts %s on the timeline, with its function", async (title, source) => {
  await bench.visit("faulty");
  await follow(title, "On the timeline");
  await bench.text(".span-details").toContain(`Function ${source}`);
});

// These recordings have no Python stacks, so they can name no function.
test.skipIf(!hasCorpus).each([
  ["slow-loader", /load/i, /DataLoader/, 40e6],
  ["ddp-straggler", /Rank 2 holds the others up/, /ProfilerStep/, 120e6],
])("the sleep planted in %s is one click from the overview", async (run, title, sleeper, slept) => {
  await bench.visit(run);
  await follow(title, "On the timeline");
  await expect.poll(async () => (await bench.rows())[0]?.[0]).toMatch(sleeper);
  const selfTime = nanos((await bench.rows())[0].at(-1));
  expect(Math.abs(selfTime / slept - 1)).toBeLessThan(0.1);
});

test.skipIf(!hasCorpus)("the layers planted in extra-layers are two clicks from the overview", async () => {
  await bench.visit("extra-layers");
  await bench.page.locator(".bars a").first().click();
  await bench.text(".row-count").toMatch(/^1 of /);
  await bench.page.getByRole("link", { name: "Show on the timeline" }).click();
  await bench.text(".drawer h2").toMatch(/convolution/);
});

test("What if opens with the finding's change, and saves what the finding says", async () => {
  await bench.visit("faulty", "advise", { rank: "2" });
  const promised = nanos(await finding("log_activation_norm").locator(".saving strong").innerText());
  await follow("log_activation_norm", "What if it were fixed");
  const saves = await bench.page.locator(".facts div", { hasText: "Saves" }).locator("dd").first().innerText();
  expect(nanos(saves.replace(" a step", "")) / promised).toBeCloseTo(1, 0);
  expect(await bench.page.getByRole("checkbox", { name: /log_activation_norm/ }).isChecked()).toBe(true);
  const sliders = await bench.page.getByRole("slider").evaluateAll((all) => all.map((one) => one.ariaLabel));
  expect(new Set(sliders).size).toBe(sliders.length);
});

test("a kernel's panel has its launch, operator and function, and its range selects it", async () => {
  await bench.visit("fixed", "timeline", { rank: "0", find: "cunn_SoftMaxForward", at: "longest" });
  await bench.text("[aria-label='Launched by']").toMatch(/cudaLaunchKernel.*aten::_log_softmax/);
  await bench.text(".span-details").toContain("Function model.py(40): forward");
  await bench.button("Use as range").click();
  await bench.page.waitForURL(/range=/);
  await bench.page.getByRole("link", { name: "Kernels", exact: true }).first().click();
  await expect
    .poll(async () => (await bench.rows()).map(([name]) => name))
    .toEqual(["at::native::cunn_SoftMaxForward"]);
});

/** Clicks a dot of that radius in a chart, and gives its tooltip's title. */
async function clickDot(name, radius) {
  const { page } = bench;
  const title = await page.locator(".plot").getByRole("img", { name }).getAttribute("aria-label");
  await page.evaluate(installCrawler);
  const mark = await page.evaluate((asked) => window.crawler.mark(asked), { title, radius });
  await page.mouse.move(...mark);
  const tip = await page.locator(".chart-tip strong").innerText();
  await page.mouse.click(...mark);
  await bench.text(".row-count").toMatch(/^1 of /);
  return tip;
}

test("a roofline point leads to its row, and that to a call with its shapes", async () => {
  await bench.visit("cpu", "roofline");
  const [, name, shapes] = /^(\S+) \((.*)\)$/.exec(await clickDot(/Roofline/, 2));
  await expect.poll(bench.rows).toEqual([expect.arrayContaining([name, shapes])]);
  await bench.page.getByRole("link", { name: "Show on the timeline" }).click();
  await bench.text(".drawer h2").toBe(name);
  await bench.text(".span-details").toContain(`Input shapes [[${shapes.replaceAll(", ", "],[").replaceAll("x", ",")}]`);
});

test("the first cause in Numerics leads to its own row, from the chart and from the finding", async () => {
  await bench.visit("fp32", "numerics", { with: bench.ids.fp16 });
  await clickDot(/Largest absolute value/, 3);
  await expect.poll(async () => (await bench.rows()).map((cells) => cells.slice(0, 2))).toEqual([["3", "exp"]]);
  await follow("First cause", "Evidence");
  await expect.poll(bench.rows).toEqual([expect.arrayContaining(["3", "exp", "overflow"])]);
});

test("a share that leaves out the warm-up leads to a page that does too, and a long name to its row", async () => {
  await bench.visit("warming");
  // Four steps of 10 ms, with 4.3 ms of work in each.
  await bench.page.locator(".share-parts a", { hasText: "Idle22.8 ms" }).click();
  await bench.text(".facts").toMatch(/Idle 22.8 ms in/);
  await bench.visit("warming");
  await bench.page.locator(".bars a", { hasText: "tile<" }).click();
  await expect.poll(bench.rows).toEqual([expect.arrayContaining(["20.0 ms"])]);
});

test.skipIf(!hasCorpus)("a total leads to its longest call, in whichever capture that is", async () => {
  await bench.visit("captures", "kernels", { filter: "AllReduce" });
  await expect.poll(bench.rows).toEqual([expect.arrayContaining(["1.62 ms"])]);
  await bench.page.getByRole("link", { name: "Show on the timeline" }).click();
  await bench.text(".span-details").toContain("Duration 1.62 ms");
  expect(await bench.page.getByLabel("Capture").inputValue()).toBe("1");
});

test("a dispatch leads to its own call, not to the longest of its code", async () => {
  await bench.visit("tenstorrent", "perf");
  // The matmuls take 95 and 90 µs.
  await bench.page.getByRole("row", { name: "90.0 µs" }).getByRole("link").click();
  await bench.text(".span-details").toContain("Duration 90.0 µs");
});

async function changeInFlame(base, now) {
  await bench.visit(base, "compare", { with: bench.ids[now] });
  await bench.page.locator(".differential button").first().hover();
  return nanos(/Change\s+([^\n]+)/.exec(await bench.page.getByRole("tooltip").innerText())[1]);
}

test("the differential flame graph changes by as much as the step does", async () => {
  const change = await changeInFlame("fixed", "faulty");
  const [from, to] = await bench.page
    .locator(".waterfall:not(.aligned) > div:has(.total) .figure")
    .allInnerTexts()
    .then((texts) => texts.map(nanos));
  expect(change).toBeGreaterThan(0);
  expect(change / (to - from)).toBeCloseTo(1, 1);
});

test.skipIf(!hasCorpus).each([
  ["healthy", "slow-loader"],
  ["ddp-healthy", "ddp-straggler"],
])("from %s to %s the differential flame graph grows", async (base, now) => {
  expect(await changeInFlame(base, now)).toBeGreaterThan(0);
});

test.skipIf(!hasCorpus)("an operator's self time is the same in the flame graph and in Operators", async () => {
  const api = async (route) => {
    const [path, query] = route.split("?");
    return (
      await fetch(`${bench.server.address.replace("?", `api/v1/runs/${bench.ids.resnet}/${path}?`)}&${query}`)
    ).json();
  };
  const name = "aten::native_batch_norm";
  const { nodes } = await api("flame?direction=bottom-up");
  const { tables } = await api("views/ops?format=json");
  expect(nodes.find((node) => node.depth === 1 && node.name === name).self_ns).toBe(
    tables.ops.rows.find((row) => row.name === name).self_host_time_ns,
  );
});

test("of three runs, the last is New", async () => {
  await bench.visit("fixed", "compare", { with: [bench.ids.fixed, bench.ids.faulty].join(",") });
  expect(await bench.page.getByRole("combobox", { name: /^New/ }).inputValue()).toBe(bench.ids.faulty);
});

test("quick keys all count, and every tab is in view", async () => {
  await bench.visit("faulty");
  const titles = await bench.page.locator("nav a").allInnerTexts();
  await bench.page.evaluate(() => {
    for (let press = 0; press < 4; press++)
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "]", bubbles: true }));
  });
  await bench.text("nav [aria-current]").toBe(titles[4].trim());
  await bench.visit("faulty", "cluster");
  expect(await bench.page.locator(".tabs").evaluate((tabs) => tabs.scrollWidth - tabs.clientWidth)).toBe(0);
});

test("each page that a run lacks says what records it", async () => {
  await bench.visit("fp16", "not-recorded");
  const hints = await bench.page.locator(".lacking section > :last-child").allInnerTexts();
  expect(hints.length).toBeGreaterThan(10);
  expect(hints.filter((hint) => !/^(To record that|That comes from)/.test(hint))).toEqual([]);
});

test("a mistyped step expression is corrected where it stands", async () => {
  bench.provoked.push(400);
  await bench.visit("faulty", "steps", { "step-marker": "Profiler(" });
  await bench.page.locator(".top-bar > .step-marker input").fill("ProfilerStep");
  await bench.page.keyboard.press("Enter");
  await expect.poll(async () => (await bench.rows()).length).toBeGreaterThan(5);
});
