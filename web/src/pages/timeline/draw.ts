import type { CounterWindow, Span, SpanLink, TrackWindow } from "../../core/api/types";
import { spanColor } from "../../core/format/colors";
import { formatDuration } from "../../core/format/units";
import type { Interval } from "../../core/state/place";
import { clamp, writeWithin, type Pen } from "../../widgets/ui/canvas";
import { stepPeriods, LANE_PADDING, ROW, rowOf, screenTop, selectedTimeOf, visibleLanes, type Lane } from "./lanes";
import { xOf, type Scene } from "./scene";
import { intervalOf, lengthOf, ticksOf } from "./viewport";

const CRITICAL = "#e5484d";

/** Kept near the canvas, because far coordinates lose precision, and at least a pixel wide. */
function extentOf(scene: Scene, { start, end }: Interval): [left: number, width: number] {
  const left = clamp(xOf(scene, start), -4, scene.width + 4);
  return [left, Math.max(1, clamp(xOf(scene, end), -4, scene.width + 4) - left)];
}

function fill(pen: Pen, color: string, alpha: number, ...box: [number, number, number, number]) {
  pen.globalAlpha = alpha;
  pen.fillStyle = color;
  pen.fillRect(...box);
  pen.globalAlpha = 1;
}

function drawSpans(pen: Pen, scene: Scene, track: TrackWindow, top: number, rows: number) {
  const { data, ink, view, highlights } = scene;
  const looks = new Map<number, { color: string; alpha: number }>();
  track.start.forEach((start, at) => {
    const [end, depth] = [start + track.duration[at]!, track.depth[at]!];
    const y = top + LANE_PADDING + depth * ROW;
    if (end < view.start || start > view.end || depth >= rows || y < -ROW || y > scene.height) return;
    const name = data.names[track.name[at]!]!;
    const key = track.name[at]! * data.kinds.length + track.kind[at]!;
    let look = looks.get(key);
    if (!look) {
      look = {
        color: spanColor(name, data.kinds[track.kind[at]!]!, ink.theme),
        alpha: highlights?.(name) === false ? 0.28 : 1,
      };
      looks.set(key, look);
    }
    const [x, width] = extentOf(scene, { start, end });
    pen.globalAlpha = look.alpha;
    pen.fillStyle = look.color;
    pen.fillRect(x, y, width > 5 ? width - 1 : width, ROW - 1);
    if (width < 24 || track.count[at]! > 1) return;
    pen.globalAlpha = Math.min(1, look.alpha + 0.25);
    pen.fillStyle = ink.text;
    writeWithin(pen, name, Math.max(0, x), y + ROW / 2, width + Math.min(0, x));
  });
  pen.globalAlpha = 1;
}

function drawCounter(pen: Pen, scene: Scene, samples: CounterWindow, lane: Lane & { type: "counter" }, top: number) {
  const [low, high] = [Math.min(0, lane.counter.min), Math.max(0, lane.counter.max)];
  const yOf = (value: number) => top + lane.height - 2 - ((value - low) / (high - low || 1)) * (lane.height - 6);
  const at = (time: number) => clamp(xOf(scene, time), -4, scene.width + 4);
  if (samples.time.length === 0) return;
  pen.beginPath();
  let level = yOf(0);
  samples.time.forEach((time, index) => {
    for (const y of [level, yOf(samples.min[index]!), yOf(samples.max[index]!), (level = yOf(samples.last[index]!))])
      pen.lineTo(at(time), y);
  });
  const end = at(Math.max(lane.profile.end, samples.time.at(-1)!));
  pen.lineTo(end, level);
  pen.fillStyle = pen.strokeStyle = scene.ink.accent;
  pen.stroke();
  pen.lineTo(end, yOf(0));
  pen.globalAlpha = 0.18;
  pen.fill();
  pen.globalAlpha = 1;
}

function drawSteps(pen: Pen, scene: Scene, lane: Lane & { type: "steps" }, top: number) {
  for (const step of stepPeriods(lane.profile, lane.onHost)) {
    if (step.end < scene.view.start || step.start > scene.view.end) continue;
    const [x, width] = extentOf(scene, step);
    fill(
      pen,
      scene.ink.accent,
      step.number % 2 ? 0.24 : 0.14,
      x,
      top + LANE_PADDING,
      width > 5 ? width - 1 : width,
      ROW - 1,
    );
    pen.fillStyle = scene.ink.text;
    const label =
      width > 120
        ? `Step ${step.number}  ·  ${formatDuration(lengthOf(step))}`
        : `${width > 64 ? "Step " : ""}${step.number}`;
    writeWithin(pen, label, Math.max(0, x), top + LANE_PADDING + ROW / 2, width + Math.min(0, x));
  }
}

function veilUnselected(pen: Pen, scene: Scene, lane: Lane, top: number) {
  const windows = selectedTimeOf(lane, scene.params);
  if (!windows) return;
  const edges = [0, ...windows.flatMap(({ start, end }) => [xOf(scene, start), xOf(scene, end)]), scene.width].map(
    (x) => clamp(x, 0, scene.width),
  );
  for (let at = 0; at < edges.length; at += 2)
    fill(pen, scene.ink.sunken, 0.62, edges[at]!, top, edges[at + 1]! - edges[at]!, lane.height);
}

function drawLane(pen: Pen, scene: Scene, lane: Lane, gridLines: number[]) {
  const { ink, data, width, area } = scene;
  const top = screenTop(lane, scene.scroll);
  const heading = lane.type === "rank" || lane.type === "process";
  fill(pen, heading ? ink.sunken : ink.surface, 1, 0, top, width, lane.height);
  if (lane.type === "rank") fill(pen, ink.accent, 0.11, 0, top, width, lane.height);
  fill(pen, ink.grid, 1, 0, top + lane.height - 1, width, 1);
  if (heading) return;
  for (const x of gridLines) fill(pen, ink.grid, 1, x, top, 1, lane.height);
  const track = data.tracks.find(({ id }) => id === lane.id);
  const samples = data.counters.find(({ id }) => id === lane.id);
  if (lane.type === "steps") drawSteps(pen, scene, lane, top);
  if (lane.type === "track" && track) drawSpans(pen, scene, track, top, lane.collapsed ? 1 : Infinity);
  if (lane.type === "counter" && samples) drawCounter(pen, scene, samples, lane, top);
  for (const stretch of scene.critical.get(lane.id) ?? []) {
    if (stretch.end < scene.view.start || stretch.start > scene.view.end) continue;
    const [x, size] = extentOf(scene, stretch);
    fill(pen, CRITICAL, 1, x, top, size, 3);
  }
  veilUnselected(pen, scene, lane, top);
  if (area && (area.tracks.length === 0 || area.tracks.includes(lane.id))) {
    const [x, size] = extentOf(scene, area);
    fill(pen, ink.accent, 0.16, x, top, size, lane.height);
  }
}

function placeOf(scene: Scene, span: Span): { y: number; visible: boolean } | undefined {
  const row = rowOf(scene.layout, span);
  if (!row) return undefined;
  const y = screenTop(row.lane, scene.scroll) + row.offset;
  const floor = row.lane.pinned ? 0 : scene.layout.pinnedHeight;
  return { y: Math.max(y, floor - ROW / 2), visible: !row.hidden && y >= floor };
}

function outline(pen: Pen, scene: Scene, span: Span, lineWidth: number) {
  const place = placeOf(scene, span);
  if (!place?.visible) return;
  const [x, width] = extentOf(scene, intervalOf(span));
  pen.lineWidth = lineWidth;
  pen.strokeRect(x, place.y, width, ROW - 1);
}

function drawArrow(pen: Pen, scene: Scene, link: SpanLink) {
  const [from, to] = [placeOf(scene, link.from), placeOf(scene, link.to)];
  if (!from || !to) return;
  const far = (time: number) => clamp(xOf(scene, time), -4 * scene.width, 5 * scene.width);
  const [x0, x1] = [
    far(Math.min(link.from.start + link.from.duration / 2, Math.max(link.from.start, link.to.start))),
    far(link.to.start),
  ];
  const [y0, y1] = [from.y + ROW / 2, to.y + ROW / 2];
  const bend = clamp((x1 - x0) / 2, 24, 160);
  pen.lineWidth = 1.25;
  pen.setLineDash(link.kind === "launch" ? [] : [4, 3]);
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.bezierCurveTo(x0 + bend, y0, x1 - bend, y1, x1 - 5, y1);
  pen.stroke();
  pen.setLineDash([]);
  pen.beginPath();
  pen.arc(x0, y0, 2, 0, 2 * Math.PI);
  pen.moveTo(x1, y1);
  pen.lineTo(x1 - 7, y1 - 3.5);
  pen.lineTo(x1 - 7, y1 + 3.5);
  pen.fill();
}

export function drawScene(pen: Pen, scene: Scene) {
  const { layout, ink, selected, area } = scene;
  const gridLines = ticksOf(scene.view, scene.width).times.map((time) => Math.round(xOf(scene, time)));
  // Bottom first, so that pinned lanes cover what scrolls under them.
  for (const lane of visibleLanes(layout, scene.scroll, scene.height).reverse()) drawLane(pen, scene, lane, gridLines);
  if (layout.pinnedHeight) fill(pen, ink.faint, 1, 0, layout.pinnedHeight - 1, scene.width, 1);
  for (const edge of area ? [area.start, area.end] : [])
    fill(pen, ink.accent, 1, Math.round(xOf(scene, edge)), 0, 1, scene.height);
  if (!selected) return;
  pen.fillStyle = pen.strokeStyle = ink.text;
  pen.globalAlpha = selected.links.length > 12 ? 0.3 : 0.8;
  for (const link of selected.links) {
    drawArrow(pen, scene, link);
    for (const end of [link.from, link.to]) outline(pen, scene, end, 1);
  }
  pen.globalAlpha = 1;
  outline(pen, scene, selected, 2);
  pen.lineWidth = 1;
}
