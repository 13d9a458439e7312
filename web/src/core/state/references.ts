// What a row, a mark or a finding stands for, and the one place that turns that into a link.
import type { Cell, Column, Finding } from "../api/types";
import { hashOf, intervalText, listOf, pageOf, type Interval, type Params, type Place } from "./place";

interface OnProfile {
  rank?: number | null;
  capture?: number | null;
}

export type Reference =
  /** The call that runs at `during`, counted from the start of its profile; else the longest of that name and shapes. */
  | ({ to: "span"; name: string; during?: number; shapes?: string; step?: number | null } & OnProfile)
  | ({ to: "time"; interval: Interval } & OnProfile)
  | ({ to: "step"; step?: number | null } & OnProfile)
  /** The rows that hold these values. Without a table, the view's first. */
  | {
      to: "rows";
      view: string;
      table?: string | null;
      values?: Record<string, string>;
      sort?: string | null;
      steps?: number[];
    }
  | { to: "view"; view: string; options: Record<string, string> };

/** The server refuses very long addresses, so a name longer than this is looked for by its beginning. */
const LONGEST_NAME = 1500;
const MOST_STEPS_NAMED = 500;

/** What belongs to one table, and is dropped on turning to another. */
export const NO_TABLE_PARAMS: Params = { sort: undefined, filter: undefined, match: undefined, columns: undefined };

const given = (name: string, value: number | null | undefined) => (value == null ? {} : { [name]: String(value) });

function matchOf(values: Record<string, string>): string {
  const shortened = (value: string) => (value.length > LONGEST_NAME ? `${value.slice(0, LONGEST_NAME)}…` : value);
  return Object.entries(values)
    .map(([column, value]) => `${column}:${shortened(value)}`)
    .join("\0");
}

/** The server's condition for one value of `match`. */
export const matchCondition = (column: string, value: string) =>
  value.length > LONGEST_NAME ? `${column}:has:${value.slice(0, LONGEST_NAME)}` : `${column}:eq:${value}`;

function timelineParams(reference: Extract<Reference, { to: "span" | "time" | "step" }>): Params {
  const profile = { ...given("rank", reference.rank), ...given("capture", reference.capture || null) };
  // The steps and range that were selected need not hold the target.
  const anywhere = { step: undefined, range: undefined };
  if (reference.to === "step") return { ...profile, range: undefined, ...given("step", reference.step) };
  if (reference.to === "time") {
    const { start, end } = reference.interval;
    const margin = Math.max(1, end - start);
    const window = intervalText({ start: start - margin, end: end + margin });
    return { ...profile, ...anywhere, area: intervalText({ start, end: Math.max(end, start + 1) }), window };
  }
  const find = reference.name.slice(0, LONGEST_NAME);
  const which =
    reference.during === undefined
      ? { at: "longest", shapes: reference.shapes?.slice(0, LONGEST_NAME), ...given("step", reference.step) }
      : { ...anywhere, at: String(reference.during) };
  return { ...profile, find, exact: find === reference.name ? "1" : undefined, ...which };
}

export function placeOf(from: Place, reference: Reference): Place {
  if (reference.to === "view") {
    const options = Object.entries(reference.options).map(([name, value]) => [`opt.${name}`, value]);
    return pageOf(from, reference.view, Object.fromEntries(options) as Params);
  }
  if (reference.to !== "rows") return pageOf(from, "timeline", timelineParams(reference));
  const kept = reference.view === from.page ? from.params : {};
  const table = { ...NO_TABLE_PARAMS, table: reference.table ?? undefined, match: matchOf(reference.values ?? {}) };
  // The ranks that were selected need not hold the target.
  const rank = reference.values?.rank;
  const ranks = rank === undefined || listOf(from.params.rank).includes(rank) ? {} : { rank: undefined };
  const covered = reference.steps ?? [];
  const steps = from.params.step || covered.length > MOST_STEPS_NAMED ? {} : { step: covered.join(",") };
  return pageOf(from, reference.view, { ...kept, ...table, ...ranks, ...steps, sort: reference.sort ?? undefined });
}

export const linkTo = (from: Place, reference: Reference) => hashOf(placeOf(from, reference));

/** What one cell stands for on the timeline, given the rest of its row. */
export function referenceOfCell(columns: Column[], cells: Cell[], index: number): Reference | undefined {
  const named = (name: string) => cells[columns.findIndex((column) => column.name === name)];
  const number = (cell: Cell | undefined) => (typeof cell === "number" ? cell : undefined);
  const [column, cell] = [columns[index]!, cells[index]];
  const profile = { rank: number(named("rank")), capture: number(named("capture")) };
  if (column.span_name && typeof cell === "string" && cell !== "" && !cell.startsWith("(")) {
    const during = number(cells[columns.findIndex((other) => other.during_call)]);
    const shapes = [named("shapes"), named("input_shapes")].find((text) => typeof text === "string");
    return { to: "span", name: cell, during, shapes, step: number(named("step")), ...profile };
  }
  if (typeof cell !== "number") return undefined;
  const start = number(named("start_ns"));
  if (column.stretch && start !== undefined) return { to: "time", interval: { start, end: start + cell }, ...profile };
  return column.timeline_step ? { to: "step", step: cell, ...profile } : undefined;
}

/** The frame of the user's function in "lib.py(8): f, called from train.py(32): step". */
export const usersFrame = (source: string) => source.split(", called from ").at(-1)!;

export interface FindingLinks {
  evidence?: Reference;
  timeline?: Reference;
  source?: Reference;
  whatIf?: Reference;
}

export function referencesOfFinding({ rows, what_if, moment, rank, evidence }: Finding): FindingLinks {
  const frame = typeof evidence.source === "string" ? usersFrame(evidence.source) : undefined;
  const [option, value] = what_if?.split("=") ?? [];
  const profile = { rank, capture: moment?.capture };
  const timeline = (): Reference | undefined => {
    if (moment?.span) return { to: "span", name: moment.span, during: moment.start, ...profile };
    if (moment) return { to: "time", interval: moment, ...profile };
    if (frame && what_if) return { to: "span", name: frame, rank };
    return what_if ? { to: "step", rank } : undefined;
  };
  return {
    evidence: rows ? { to: "rows", ...rows } : undefined,
    timeline: timeline(),
    source: frame ? { to: "rows", view: "sources", table: "sources", values: { name: frame } } : undefined,
    whatIf: option && value ? { to: "view", view: "whatif", options: { [option]: value } } : undefined,
  };
}
