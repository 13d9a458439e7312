import { expect, test } from "vitest";
import type { View } from "../../src/core/api/types";
import { inOwnWords, phrasesOf } from "../../src/core/format/wording";

const VIEWS = [{ name: "roofline", title: "Roofline", options: [{ name: "peak-gbps" }] }] as View[];

test.each([
  ["not recorded; --clock-mhz gives times", "not recorded; “Clock in MHz” gives times"],
  ["Give --peak-gbps N, or `--step`.", "Give “Peak GB/s”, or “Step”."],
  ["Put it in the folder (or give --capture-trace).", "Put it in the folder."],
  ["`opscope roofline` has the figures", "Roofline has the figures"],
  ["a kernel named gemm--fast", "a kernel named gemm--fast"],
])("%s", (written, shown) => expect(inOwnWords(written, VIEWS)).toBe(shown));

test("a command is a page with its options, and another program's flag is code", () => {
  const marked = phrasesOf("See `opscope roofline --peak-gbps 900`, or add --graph-trace=node.", VIEWS).filter(
    ({ page, isCode }) => page || isCode,
  );
  expect(marked).toEqual([
    { text: "Roofline", page: { view: "roofline", params: { "opt.peak-gbps": "900" } } },
    { text: "--graph-trace=node", isCode: true },
  ]);
});
