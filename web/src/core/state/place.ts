// Everything on screen is a Place, and a Place is the part of the address after "#".

export type Params = Record<string, string | undefined>;

export interface Place {
  run: string | null;
  page: string;
  params: Params;
}

export interface Interval {
  start: number;
  end: number;
}

const VERSION = "v1";
export const HOME: Place = { run: null, page: "", params: {} };
export const FIRST_PAGE = "summary";

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function parsePlace(hash: string): Place {
  const [path = "", ...query] = hash.replace(/^#\/?/, "").split("?");
  const [version, run, page] = path.split("/").map(decoded);
  if (version !== VERSION || !run) return HOME;
  return { run, page: page || FIRST_PAGE, params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export function hashOf({ run, page, params }: Place): string {
  if (run === null) return `#/${VERSION}`;
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const query = new URLSearchParams(given).toString().replaceAll("%2C", ",").replaceAll("%3A", ":");
  return `#/${VERSION}/${encodeURIComponent(run)}/${encodeURIComponent(page)}${query && "?"}${query}`;
}

/** The parameters that every page obeys. The server knows them by the same names. */
export function selectionOf(params: Params): Params {
  const { rank, step, range } = params;
  return { rank, step, "step-marker": params["step-marker"], range, "range-shift": range && params["range-shift"] };
}

export function pageOf(place: Place, page: string, params: Params = {}): Place {
  return { run: place.run, page, params: { ...selectionOf(place.params), ...params } };
}

export function withParams(place: Place, params: Params): Place {
  return { ...place, params: { ...place.params, ...params } };
}

export function listOf(text: string | undefined): string[] {
  return text ? text.split(",") : [];
}

export function toggled(list: string | undefined, item: string): string {
  const items = listOf(list);
  return (items.includes(item) ? items.filter((other) => other !== item) : [...items, item]).join(",");
}

export function parseInterval(text: string | undefined): Interval | null {
  const [start = NaN, end = NaN] = listOf(text).map(Number);
  return Number.isFinite(start) && Number.isFinite(end) && start < end ? { start, end } : null;
}

export function intervalText({ start, end }: Interval): string {
  return `${Math.floor(start)},${Math.ceil(end)}`;
}
