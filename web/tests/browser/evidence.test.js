// From a finding to its cause, and pictures whose values are known: the example's faults are planted.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseQuantity } from "../../src/core/format/units";
import { ROOT, settled } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";

const PLANTED = join(ROOT, "../shared/corpus/planted");
const hasCorpus = existsSync(PLANTED);
const planted = ["healthy", "slow-loader", "ddp-healthy", "ddp-straggler"];
const bench = setUpWorkbench({
  faulty: join(ROOT, "examples/gpu-training/before"),
  fixed: join(ROOT, "examples/gpu-training/after"),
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

test.skipIf(!hasCorpus).each([
  ["slow-loader", /load/i],
  ["ddp-straggler", /holds the others up/],
])("the cause planted in %s is one click from the overview", async (run, title) => {
  await bench.visit(run);
  await follow(title, "On the timeline");
  await bench.page.locator(".drawer").waitFor();
});

test("What if opens with the finding's change, and saves what the finding says", async () => {
  await bench.visit("faulty", "advise", { rank: "2" });
  const promised = nanos(await finding("log_activation_norm").locator(".saving strong").innerText());
  await follow("log_activation_norm", "What if it were fixed");
  const saves = await bench.page.locator(".facts div", { hasText: "Saves" }).locator("dd").first().innerText();
  expect(nanos(saves.replace(" a step", "")) / promised).toBeCloseTo(1, 0);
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

test("a mistyped step expression is corrected where it stands", async () => {
  bench.provoked.push(400);
  await bench.visit("faulty", "steps", { "step-marker": "Profiler(" });
  await bench.page.locator(".top-bar > .step-marker input").fill("ProfilerStep");
  await bench.page.keyboard.press("Enter");
  await expect.poll(async () => (await bench.rows()).length).toBeGreaterThan(5);
});
