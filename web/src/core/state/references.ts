// What a row, a mark or a finding stands for, and the one place that turns that into a link.
import type { Cell, Column, Finding } from "../api/types";
import { hashOf, intervalText, pageOf, type Interval, type Params, type Place } from "./place";

interface OnProfile {
  rank?: number | null;
  capture?: number | null;
}

export type Reference =
  /** The call that starts at `start`, counted from the start of its profile; else the longest of that name. */
  | ({ to: "span"; name: string; start?: number; step?: number | null } & OnProfile)
  | ({ to: "time"; interval: Interval } & OnProfile)
  | ({ to: "step"; step?: number | null } & OnProfile)
  /** The rows that hold these values. Without a table, the view's first. */
  | { to: "rows"; view: string; table?: string | null; values?: Record<string, string> }
  | { to: "view"; view: string; options: Record<string, string> };

/** The server refuses very long addresses, so a name longer than this is looked for by its beginning. */
const LONGEST_NAME = 1500;

/** What belongs to one table, and is dropped on turning to another. */
export const NO_TABLE_PARAMS: Params = { sort: undefined, filter: undefined, match: undefined, columns: undefined };

const given = (name: string, value: number | null | undefined) => (value == null ? {} : { [name]: String(value) });

function rowParams(values: Record<string, string>): Params {
  const long = Object.values(values).find((value) => value.length > LONGEST_NAME);
  const conditions = Object.entries(values).filter(([, value]) => value.length <= LONGEST_NAME);
  return { filter: long?.slice(0, LONGEST_NAME), match: conditions.map((pair) => pair.join(":")).join("\0") };
}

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
    reference.start === undefined
      ? { at: "longest", ...given("step", reference.step) }
      : { ...anywhere, at: String(reference.start) };
  return { ...profile, find, exact: find === reference.name ? "1" : undefined, ...which };
}

export function placeOf(from: Place, reference: Reference): Place {
  if (reference.to === "view") {
    const options = Object.entries(reference.options).map(([name, value]) => [`opt.${name}`, value]);
    return pageOf(from, reference.view, Object.fromEntries(options) as Params);
  }
  if (reference.to !== "rows") return pageOf(from, "timeline", timelineParams(reference));
  const kept = reference.view === from.page ? from.params : {};
  const table = { ...NO_TABLE_PARAMS, table: reference.table ?? undefined, ...rowParams(reference.values ?? {}) };
  return pageOf(from, reference.view, { ...kept, ...table });
}

export const linkTo = (from: Place, reference: Reference) => hashOf(placeOf(from, reference));

/** Tables whose `start_ns` counts from the start of the row's profile. */
const TIMED_TABLES = /^(idle_gaps|critical_stretches|evidence_.*)$/;

/** What one cell stands for on the timeline, given the rest of its row. */
export function referenceOfCell(table: string, columns: Column[], cells: Cell[], index: number): Reference | undefined {
  const number = (name: string) => {
    const cell = cells[columns.findIndex((column) => column.name === name)];
    return typeof cell === "number" ? cell : undefined;
  };
  const [column, cell] = [columns[index]!, cells[index]];
  const profile = { rank: number("rank"), capture: number("capture") };
  const [start, length] = [number("start_ns"), number("time_ns")];
  if (column.span_name && typeof cell === "string" && cell !== "" && !cell.startsWith("("))
    return { to: "span", name: cell, step: number("step"), ...profile };
  if (column.name === "time_ns" && TIMED_TABLES.test(table) && start !== undefined && length !== undefined)
    return { to: "time", interval: { start, end: start + length }, ...profile };
  if (column.name === "step" && column.unit === "id" && typeof cell === "number" && STEP_TABLES.test(table))
    return { to: "step", step: cell, ...profile };
  return undefined;
}

/** Tables whose steps are the timeline's. */
const STEP_TABLES = /^(steps|ledger|host_steps|idle_steps|flops_steps|prediction)$/;

/** The frame of the user's function in "lib.py(8): f, called from train.py(32): step". */
export const usersFrame = (source: string) => source.split(", called from ").at(-1)!;

export interface FindingLinks {
  evidence?: Reference;
  timeline?: Reference;
  source?: Reference;
  whatIf?: Reference;
}

export function referencesOfFinding({ table, what_if, moment, rank, evidence }: Finding): FindingLinks {
  const frame = typeof evidence.source === "string" ? usersFrame(evidence.source) : undefined;
  const [option, value] = what_if?.split("=") ?? [];
  const profile = { rank, capture: moment?.capture };
  const timeline = (): Reference | undefined => {
    if (moment?.span) return { to: "span", name: moment.span, start: moment.start, ...profile };
    if (moment) return { to: "time", interval: moment, ...profile };
    if (frame && what_if) return { to: "span", name: frame, rank };
    return what_if ? { to: "step", rank } : undefined;
  };
  return {
    evidence: table ? { to: "rows", view: "advise", table } : undefined,
    timeline: timeline(),
    source: frame ? { to: "rows", view: "sources", table: "sources", values: { name: frame } } : undefined,
    whatIf: option && value ? { to: "view", view: "whatif", options: { [option]: value } } : undefined,
  };
}
