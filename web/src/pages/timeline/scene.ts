import type { SpanDetails, TimelineWindow } from "../../core/api/types";
import { counted, formatDuration, formatNumber } from "../../core/format/units";
import type { Interval, Params } from "../../core/state/place";
import type { Ink } from "../../core/state/theme";
import { stepPeriods, LANE_PADDING, laneAt, ROW, screenTop, type Layout } from "./lanes";
import { lengthOf, timeAt } from "./viewport";

export interface Area extends Interval {
  /** Empty for all. */
  tracks: string[];
}

/** Everything that one frame shows. */
export interface Scene {
  layout: Layout;
  data: TimelineWindow;
  view: Interval;
  width: number;
  height: number;
  scroll: number;
  ink: Ink;
  params: Params;
  selected: SpanDetails | undefined;
  area: Area | null;
  /** By track. */
  critical: Map<string, Interval[]>;
  /** Set during a search: spans whose short names fail it are faded. */
  highlights: ((name: string) => boolean) | undefined;
}

export const xOf = ({ view, width }: Scene, time: number) => ((time - view.start) * width) / lengthOf(view);

export interface Hit {
  title: string;
  detail: string;
  span?: string;
  interval?: Interval;
}

const REACH_PIXELS = 3;

/** What lies under a point. A span too thin to aim at is found from a little way off. */
export function hitAt(scene: Scene, x: number, y: number): Hit | undefined {
  const { layout, data, view, width, scroll } = scene;
  const lane = laneAt(layout, scroll, y);
  const time = timeAt(view, x / width);
  if (lane?.type === "steps") {
    const step = stepPeriods(lane.profile, lane.onHost).find(({ start, end }) => start <= time && time < end);
    return (
      step && {
        title: `Step ${step.number}`,
        detail: formatDuration(lengthOf(step)),
        interval: { start: step.start, end: step.end },
      }
    );
  }
  if (lane?.type === "counter") {
    const samples = data.counters.find(({ id }) => id === lane.id);
    const value = samples?.last[samples.time.filter((sampled) => sampled <= time).length - 1];
    return value === undefined ? undefined : { title: lane.label, detail: formatNumber(Number(value), "number") };
  }
  const track = data.tracks.find(({ id }) => id === lane?.id);
  if (!lane || !track) return undefined;
  const depth = Math.max(0, Math.floor((y - screenTop(lane, scroll) - LANE_PADDING) / ROW));
  let [nearest, distance] = [-1, (REACH_PIXELS * lengthOf(view)) / width];
  track.start.forEach((start, at) => {
    const away = Math.max(start - time, time - start - track.duration[at]!, 0);
    if (track.depth[at] === depth && away < distance) [nearest, distance] = [at, away];
  });
  if (nearest < 0) return undefined;
  const [start, duration, count] = [track.start[nearest]!, track.duration[nearest]!, track.count[nearest]!];
  return {
    title: data.names[track.name[nearest]!] ?? "",
    detail: count > 1 ? `The longest of ${counted(count, "span")} here` : formatDuration(duration),
    span: track.span[nearest],
    interval: { start, end: start + duration },
  };
}
