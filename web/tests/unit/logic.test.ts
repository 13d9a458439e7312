import { describe, expect, test } from "vitest";
import { addressOf, below, failureOf } from "../../src/core/api/client";
import { seriesColors } from "../../src/core/format/colors";
import { formatCell, formatInstant, parseQuantity, splitUnit } from "../../src/core/format/units";
import { nameOfUpload } from "../../src/pages/home/files";
import { splitFact } from "../../src/pages/report/parts";
import { wideCharts } from "../../src/pages/report/request";
import { hashOf, HOME, pageOf, parseInterval, parsePlace, toggled } from "../../src/core/state/place";
import { parseFilter, tableQuery } from "../../src/widgets/table/filter";
import { column } from "./builders";

describe("units", () => {
  test.each([
    [999, "ns", "999 ns"],
    [1_250_000, "ns", "1.25 ms"],
    [999_600, "ns", "1.00 ms"],
    [-45_600, "ns", "-45.6 µs"],
    [7_200e9, "ns", "7200 s"],
    [1.5 * 2 ** 30, "bytes", "1.50 GiB"],
    [312e12, "flops_per_s", "312 TFLOP/s"],
    [0.01, "percent", "<0.1%"],
    [1234567, "count", "1,234,567"],
    [1234567, "id", "1234567"],
    [1.25e-7, "number", "1.25e-7"],
    ["nan", "number", "nan"],
    ["18446744073709551615", "address", "0xffffffffffffffff"],
    [[1, [2, null]], "text", "[1, [2, –]]"],
    [null, "ns", "–"],
    [0, "ns", "0 ns"],
  ])("%s in %s reads %s", (cell, unit, text) => expect(formatCell(cell, unit)).toBe(text));

  test("an instant has the decimals that tell ticks apart, and reads back exactly", () => {
    expect(formatInstant(1_234_500_000, 500_000)).toBe("1.2345 s");
    expect(formatInstant(200_000_000, 100_000_000, 2e9)).toBe("0.2 s");
    expect(parseQuantity(formatInstant(8_123_456_789), "ns")).toBe(8_123_456_789);
  });

  test.each([
    ["1.5ms", "ns", 1_500_000],
    ["20 us", "ns", 20_000],
    ["2GiB", "bytes", 2 ** 31],
    ["1,000", "count", 1000],
    ["5%", "percent", 5],
    ["5 kg", "ns", null],
    ["1,5 ms", "ns", null],
    ["1,500 ms", "ns", 1_500_000_000],
    ["12", "ns", null],
    ["0", "ns", 0],
    ["", "ns", null],
  ])("%s in %s is %s", (text, unit, value) => expect(parseQuantity(text, unit)).toBe(value));

  test("evidence takes its unit from its name", () => {
    expect(splitUnit("exposed_wait_ns")).toEqual({ label: "exposed wait", unit: "ns" });
    expect(splitUnit("bytes")).toEqual({ label: "bytes", unit: "bytes" });
    expect(splitUnit("tokens")).toEqual({ label: "tokens", unit: "number" });
  });
});

describe("addresses", () => {
  const place = { run: "a1", page: "kernels", params: { rank: "0,1", filter: "a&b=#?<c> 100%", sort: "-calls" } };

  test("a place survives its address", () => expect(parsePlace(hashOf(place))).toEqual(place));

  test("the first version of the address still opens", () => {
    expect(parsePlace("#/v1/r/timeline?window=1,2")).toEqual({ run: "r", page: "timeline", params: { window: "1,2" } });
    expect(parsePlace("#/v1/%zz").page).toBe("summary");
    expect(parsePlace("#nonsense")).toEqual(HOME);
  });

  test("only the selection follows to another page", () =>
    expect(hashOf(pageOf(place, "ops"))).toBe("#/v1/a1/ops?rank=0,1"));

  test("lists and intervals", () => {
    expect([toggled("1,2", "1"), toggled(undefined, "3")]).toEqual(["2", "3"]);
    expect(["-5,5", "5,5", "a,b", "1"].map(parseInterval)).toEqual([{ start: -5, end: 5 }, null, null, null]);
  });

  test("requests are relative and escaped", () => {
    const source = below(
      { path: "runs", query: { where: ["a:eq:&", "b:lt:1"], offset: 0, sort: undefined, filter: "" } },
      "x/y",
    );
    expect(addressOf(source)).toBe("api/v1/runs/x%2Fy?where=a%3Aeq%3A%26&where=b%3Alt%3A1&offset=0");
    expect(failureOf(502, "<html>").message).toContain("502");
  });
});

describe("table filters", () => {
  const columns = [
    column("name", "text"),
    column("calls", "count"),
    column("time_ns", "ns"),
    column("tensor_cores", "boolean", "Matrix unit"),
  ];

  test("conditions take units, and the rest is text", () => {
    expect(parseFilter('gemm time > 1.5 ms calls<=3 name:"a b" time>=2ms', columns)).toEqual({
      filter: "gemm",
      where: ["time_ns:gt:1500000", "calls:le:3", "name:has:a b", "time_ns:ge:2000000"],
    });
  });

  test.each([
    ["TENSOR_CORES=Yes", ["tensor_cores:eq:true"]],
    ['"Matrix unit" = no and Time<2 US', ["tensor_cores:eq:false", "time_ns:lt:2000"]],
    ["matrix Unit=yes calls>2", ["tensor_cores:eq:true", "calls:gt:2"]],
    ["name='Some Gemm'", ["name:is:Some Gemm"]],
  ])("%s is understood", (text, where) => expect(parseFilter(text, columns)).toEqual({ filter: "", where }));

  test.each([
    ["calls>many", "takes a number"],
    ["time>5", "with its unit"],
    ["time >", "needs a value"],
    ["tmie>1ms", "no column tmie"],
    ["tensor_cores=maybe", "yes or no"],
    ["calls=1 or calls=2", "no “or”"],
  ])("%s gets a hint, and hides no row", (text, hint) =>
    expect(parseFilter(text, columns)).toEqual({ filter: "", where: [], hint: expect.stringContaining(hint) }),
  );

  test.each(["vector<int>", "tile<float, 128>, 64>", "name::inner", "<img src=x>"])("%s stays text", (text) =>
    expect(parseFilter(text, columns)).toEqual({ filter: text, where: [] }),
  );

  test("what names an absent column is dropped", () => {
    expect(tableQuery({ sort: "-size", match: "part:Idle" }, columns)).toEqual({
      sort: undefined,
      filter: "",
      where: [],
    });
    expect(tableQuery({ match: "name:aten::mm" }, columns).where).toEqual(["name:eq:aten::mm"]);
  });
});

test("a stage keeps its colour in any company, and shares it with nothing", () => {
  const colors = seriesColors(["x", "Backward", "Forward", "y"]);
  expect(colors[2]).toBe(seriesColors(["forward"])[0]);
  expect(new Set(colors).size).toBe(4);
});

test("no chart is left alone in a row", () => {
  expect(wideCharts(["share", "stacked_bars", "bars", "bars"])).toEqual([false, false, false, false]);
  expect(wideCharts(["share", "lines", "bars", "bars"])).toEqual([false, true, false, true]);
  expect(wideCharts(["scatter", "bars", "bars"])).toEqual([true, false, false]);
});

test("an upload is named after what was dropped", () => {
  expect(nameOfUpload(["run/a.json", "run/b.json"])).toBe("run");
  expect(nameOfUpload(["b.json", "a.json"])).toBe("a.json and 1 more");
});

test("a fact's first clause is its headline", () => {
  expect(splitFact("3 (#1, #2): mean 16 ms, from 15 ms")).toEqual(["3 (#1, #2)", "mean 16 ms, from 15 ms"]);
  expect(splitFact("49,210 in aten::mm")).toEqual(["49,210 in aten::mm", ""]);
});
