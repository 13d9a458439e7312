import { describe, expect, test } from "vitest";
import { laneAt, lanesHiding, layOutLanes, rowOf, selectedTime, shownProfiles } from "../../src/pages/timeline/lanes";
import { hitAt } from "../../src/pages/timeline/scene";
import { confined, panned, revealing, ticksOf, windowFor, zoomed } from "../../src/pages/timeline/viewport";

const view = { start: 1000, end: 2000 };

describe("viewport", () => {
  test("zooming keeps the instant under the pointer", () =>
    expect(zoomed(view, 0.5, 0.2)).toEqual({ start: 1100, end: 1600 }));

  test("it stops at the ends without changing its length", () =>
    expect(confined(panned(view, -5), { start: 0, end: 9000 })).toEqual({ start: 0, end: 1000 }));

  test("revealing moves no more than it must", () => {
    expect(revealing(view, { start: 1100, end: 1200 })).toBe(view);
    expect(revealing(view, { start: 4950, end: 5050 })).toEqual({ start: 4500, end: 5500 });
    expect(revealing({ start: 0, end: 1e6 }, { start: 900, end: 1000 })).toEqual({ start: 100, end: 1800 });
  });

  test("ticks are round", () => expect(ticksOf(view, 400)).toEqual({ step: 500, times: [1000, 1500, 2000] }));

  test("a request covers the view in a bounded number of buckets at any zoom", () => {
    for (let length = 50; length < 1e15; length *= 3.7) {
      for (const width of [300, 1400, 7000]) {
        const { start, end, resolution } = windowFor({ start: -123.4, end: length }, width);
        expect(start <= -123.4 && end >= length && Number.isInteger(start / resolution)).toBe(true);
        expect((end - start) / resolution).toBeLessThanOrEqual(8192);
      }
    }
  });
});

describe("lanes", () => {
  const track = (id, kind, process, rows) => ({
    id,
    kind,
    process,
    name: id,
    device: kind === "stream" ? 0 : null,
    rows,
    spans: 1,
  });
  const profile = {
    index: 0,
    rank: 0,
    start: 100,
    end: 900,
    steps: [
      { number: 1, start: 100, end: 300, begins: 100, done: 400 },
      { number: 2, start: 400, end: 900, begins: 400, done: 900 },
    ],
    tracks: [
      track("stream", "stream", "Host", 1),
      track("main", "thread", "Host", 3),
      track("python", "frames", "Host", 30),
    ],
    counters: [],
  };
  const labels = ({ lanes }) => lanes.map(({ label }) => label);

  test("the host comes first, and deep Python stacks start closed", () => {
    const layout = layOutLanes([profile], [], []);
    expect(labels(layout)).toEqual([
      "Steps on the host",
      "Host",
      "main",
      "Python · python",
      "Device 0",
      "Steps",
      "stream",
    ]);
    expect(layout.lanes.map(({ height }) => height)).toEqual([24, 24, 60, 24, 24, 24, 24]);
  });

  test("a pinned lane stays on top, even when its group is closed", () => {
    const layout = layOutLanes([profile], ["p0.0", "p0.1"], ["stream"]);
    expect(labels(layout)).toEqual(["stream", "Steps on the host", "Host", "Device 0"]);
    expect([laneAt(layout, 48, 5).label, laneAt(layout, 48, 30).label]).toEqual(["stream", "Device 0"]);
    const span = { track: "python", depth: 2 };
    expect(rowOf(layout, span)).toMatchObject({ lane: { label: "Host" }, hidden: true });
    expect(lanesHiding(layout, span)).toEqual(["p0.0", "python"]);
  });

  test("steps and range intersect, and the range counts from the profile's start", () => {
    expect(selectedTime(profile, {})).toBeNull();
    expect(selectedTime(profile, { step: "2", range: "0,500" })).toEqual([{ start: 400, end: 600 }]);
    expect(selectedTime(profile, { range: "200,300", "range-shift": "0:-50" })).toEqual([{ start: 250, end: 350 }]);
  });

  test("a step is lit where the host issued it, and on the device where it ran", () => {
    expect(selectedTime(profile, { step: "1" })).toEqual([{ start: 100, end: 300 }]);
    expect(selectedTime(profile, { step: "1" }, false)).toEqual([{ start: 100, end: 400 }]);
  });

  test("a large run starts with one rank", () => {
    const profiles = [0, 1, 2].map((rank) => ({ index: rank, rank, capture: 0 }));
    expect(shownProfiles({ profiles, bytes: 1e6 }, {})).toEqual([0, 1, 2]);
    expect(shownProfiles({ profiles, bytes: 1e10 }, {})).toEqual([0]);
    expect(shownProfiles({ profiles, bytes: 1e10 }, { rank: "2,1" })).toEqual([1, 2]);
  });

  test("a thin span is found from nearby, in its own row only", () => {
    const tracks = [
      { id: "main", span: ["a"], start: [1500], duration: [0], depth: [1], count: [1], name: [0], kind: [0] },
    ];
    const scene = {
      layout: layOutLanes([profile], [], []),
      data: { names: ["mm"], tracks },
      view,
      width: 1000,
      scroll: 0,
    };
    expect(
      [
        [502, 75],
        [510, 75],
        [500, 55],
      ].map(([x, y]) => hitAt(scene, x, y)?.span),
    ).toEqual(["a", undefined, undefined]);
  });
});
