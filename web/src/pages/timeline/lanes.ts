// What the timeline lists from top to bottom, and where.
import type { Counter, RunContents, Span, TimelineProfile, Track } from "../../core/api/types";
import { groupBy } from "../../widgets/charts/series";
import { listOf, parseInterval, type Interval, type Params } from "../../core/state/place";

export const ROW = 18;
export const LANE_PADDING = 3;
const ONE_ROW = ROW + 2 * LANE_PADDING;
export const MOST_PROFILES = 16;
const SMALL_RUN_BYTES = 64 << 20;

type Content =
  | { type: "rank" | "process"; collapsed: boolean }
  | { type: "steps"; onHost: boolean }
  | { type: "track"; track: Track; collapsed: boolean }
  | { type: "counter"; counter: Counter };

type Unplaced = Content & { id: string; label: string; height: number; profile: TimelineProfile; parents: string[] };

export type Lane = Unplaced & { top: number; pinned: boolean };

export interface Layout {
  /** The pinned ones first. */
  lanes: Lane[];
  pinnedHeight: number;
  height: number;
  /** Every lane, those inside collapsed groups too. */
  all: Map<string, Unplaced>;
}

/** The profiles of the selected ranks. With none selected, a large run starts with its first rank alone. */
export function shownProfiles(run: RunContents, params: Params): number[] {
  const ranks = listOf(params.rank).map(Number);
  const ofRanks = run.profiles.filter(({ rank }) => ranks.length === 0 || ranks.includes(rank));
  const capture = ofRanks.find((profile) => String(profile.capture) === params.capture)?.capture ?? ofRanks[0]?.capture;
  const most = ranks.length > 0 || (run.bytes ?? 0) < SMALL_RUN_BYTES ? MOST_PROFILES : 1;
  return ofRanks
    .filter((profile) => profile.capture === capture)
    .slice(0, most)
    .map(({ index }) => index);
}

/** The time of each step, from its beginning to its completion; or when the host issued it. */
export function stepPeriods(profile: TimelineProfile, onHost = false): (Interval & { number: number })[] {
  return profile.steps.map(({ number, start, end, begins, done }) =>
    onHost ? { number, start, end } : { number, start: begins, end: done },
  );
}

/** The selected range on the timeline's axis. It counts from the profile's start, and may be shifted for its rank. */
function rangeOn(profile: TimelineProfile, params: Params): Interval | null {
  const range = parseInterval(params.range);
  const shift = listOf(params["range-shift"]).find((item) => item.startsWith(`${profile.rank}:`));
  const origin = profile.start + Number(shift?.split(":")[1] ?? 0);
  return range && { start: origin + range.start, end: origin + range.end };
}

/** The time that the selected steps and range leave of a profile's host, or of its devices; null when that is all. */
export function selectedTime(profile: TimelineProfile, params: Params, onHost = true): Interval[] | null {
  const numbers = listOf(params.step).map(Number);
  const range = rangeOn(profile, params);
  if (numbers.length === 0 && !range) return null;
  const steps = stepPeriods(profile, onHost).filter(({ number }) => numbers.includes(number));
  return (numbers.length ? steps : [profile])
    .map(({ start, end }) => ({
      start: Math.max(start, range?.start ?? -Infinity),
      end: Math.min(end, range?.end ?? Infinity),
    }))
    .filter(({ start, end }) => start < end);
}

/** What the pages count of one lane. Device work goes by its launch, so the server says when that work ran. */
export function selectedTimeOf(lane: Unplaced, params: Params): Interval[] | null {
  if (lane.type === "track" && lane.track.selected) return lane.track.selected;
  const onDevice = lane.type === "track" ? lane.track.device !== null : lane.type === "steps" && !lane.onHost;
  return selectedTime(lane.profile, params, !onDevice);
}

/** Sources give host and devices one process name, and scatter the profiler's own marks over several. */
function groupOf({ kind, device, process }: Track): string {
  return kind === "profiler" ? "Profiler" : device === null ? process : `Device ${device}`;
}

// These share their name with the thread or stream above them.
const TWIN_LABELS: Record<string, string> = { frames: "Python", stream_markers: "Markers" };

function processOrder(tracks: Track[]): number {
  const has = (kind: string) => tracks.some((track) => track.kind === kind);
  return has("thread") || has("frames") ? 0 : has("stream") ? 1 : has("profiler") ? 3 : 2;
}

/** `flipped` lists the lanes that the user has opened or closed. */
function lanesOf(profile: TimelineProfile, several: boolean, flipped: string[]): Unplaced[] {
  const closed = (id: string, atFirst: boolean) => atFirst !== flipped.includes(id);
  const rankId = `r${profile.index}`;
  const common = { profile, parents: several ? [rankId] : [] };
  const lanes: Unplaced[] = [];
  if (several)
    lanes.push({
      type: "rank",
      id: rankId,
      label: `Rank ${profile.rank}`,
      height: 26,
      collapsed: closed(rankId, false),
      profile,
      parents: [],
    });
  const isStream = ({ kind, spans }: Track) => kind === "stream" && spans > 0;
  const onHost = profile.tracks.some(isStream) && profile.tracks.some(({ kind }) => kind === "thread");
  const steps = { type: "steps", id: `s${profile.index}`, label: "Steps", height: ONE_ROW } as const;
  if (profile.steps.length) lanes.push({ ...common, ...steps, onHost, label: onHost ? "Steps on the host" : "Steps" });

  const tracks = groupBy(
    profile.tracks.filter(({ spans }) => spans > 0),
    groupOf,
  );
  const counters = groupBy(profile.counters, ({ process }) => process);
  const orderOf = (process: string) => processOrder(tracks.get(process) ?? []);
  const processes = [...new Set([...tracks.keys(), ...counters.keys()])].sort((a, b) => orderOf(a) - orderOf(b));
  processes.forEach((process, index) => {
    const id = `p${profile.index}.${index}`;
    const inside = { profile, parents: [...common.parents, id] };
    lanes.push({
      ...common,
      type: "process",
      id,
      label: process || "Other",
      height: 24,
      collapsed: closed(id, orderOf(process) === 3),
    });
    if (profile.steps.length && onHost && tracks.get(process)?.some(isStream))
      lanes.push({ ...inside, ...steps, id: `${steps.id}.${index}`, onHost: false });
    for (const track of tracks.get(process) ?? []) {
      const crowded = track.rows > (several || track.kind === "stream_markers" ? 3 : track.kind === "frames" ? 6 : 16);
      const collapsed = track.rows > 1 && closed(track.id, crowded);
      const height = collapsed ? ONE_ROW : Math.max(1, track.rows) * ROW + 2 * LANE_PADDING;
      const label = [TWIN_LABELS[track.kind], track.name].filter(Boolean).join(" · ");
      lanes.push({ ...inside, type: "track", id: track.id, label, track, collapsed, height });
    }
    for (const counter of counters.get(process) ?? []) {
      lanes.push({ ...inside, type: "counter", id: counter.id, label: counter.name, counter, height: 44 });
    }
  });
  return lanes;
}

export const isCollapsed = (lane: Content | undefined) => Boolean(lane && "collapsed" in lane && lane.collapsed);

export function layOutLanes(profiles: TimelineProfile[], flipped: string[], pinnedIds: string[]): Layout {
  const every = profiles.flatMap((profile) => lanesOf(profile, profiles.length > 1, flipped));
  const all = new Map(every.map((lane) => [lane.id, lane]));
  const pinned = pinnedIds.flatMap((id) => all.get(id) ?? []);
  const others = every.filter((lane) => !pinned.includes(lane) && !lane.parents.some((id) => isCollapsed(all.get(id))));
  let height = 0;
  const lanes = [...pinned, ...others].map((lane, index) => {
    height += lane.height;
    return { ...lane, top: height - lane.height, pinned: index < pinned.length };
  });
  return { lanes, all, height, pinnedHeight: pinned.reduce((sum, lane) => sum + lane.height, 0) };
}

export const screenTop = (lane: Lane, scroll: number) => (lane.pinned ? lane.top : lane.top - scroll);

export function visibleLanes({ lanes, pinnedHeight }: Layout, scroll: number, height: number, margin = 0): Lane[] {
  return lanes.filter(
    ({ pinned, top, height: own }) =>
      pinned || (top + own > scroll + pinnedHeight - margin && top < scroll + height + margin),
  );
}

export function laneAt(layout: Layout, scroll: number, y: number): Lane | undefined {
  const at = y < layout.pinnedHeight ? y : y + scroll;
  return layout.lanes.find(({ top, height }) => top <= at && at < top + height);
}

/** Where a span is drawn: in its row, or else on the collapsed lane that hides it. */
export function rowOf(layout: Layout, span: Span): { lane: Lane; offset: number; hidden: boolean } | undefined {
  const candidates = [...(layout.all.get(span.track)?.parents ?? []), span.track].reverse();
  const lane = candidates.map((id) => layout.lanes.find((shown) => shown.id === id)).find(Boolean);
  if (!lane) return undefined;
  const hidden = isCollapsed(lane) && (lane.type !== "track" || span.depth > 0);
  return { lane, hidden, offset: LANE_PADDING + (hidden ? 0 : span.depth * ROW) };
}

/** The collapsed lanes that hide a span. */
export function lanesHiding({ all }: Layout, span: Span): string[] {
  return [...(all.get(span.track)?.parents ?? []), ...(span.depth > 0 ? [span.track] : [])].filter((id) =>
    isCollapsed(all.get(id)),
  );
}
