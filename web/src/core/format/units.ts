// Figures as people read them. They match the command line's.
import type { Cell } from "../api/types";

interface Ladder {
  step: number;
  names: string[];
}

const withPrefixes = (unit: string): Ladder => ({
  step: 1000,
  names: ["", "k", "M", "G", "T", "P"].map((prefix) => prefix + unit),
});

const LADDERS: Record<string, Ladder> = {
  ns: { step: 1000, names: ["ns", "µs", "ms", "s"] },
  bytes: { step: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB"] },
  bytes_per_s: withPrefixes("B/s"),
  flops: withPrefixes("FLOP"),
  flops_per_s: withPrefixes("FLOP/s"),
  cycles: withPrefixes("cyc"),
};

export const UNKNOWN = "–";

export interface Scale {
  divisor: number;
  suffix: string;
}

/** The multiple of `unit` in which a value of this size is short. */
export function scaleFor(size: number, unit: string): Scale {
  const ladder = LADDERS[unit];
  if (!ladder) return { divisor: 1, suffix: unit === "percent" ? "%" : "" };
  let rung = 0;
  while (rung + 1 < ladder.names.length && Math.abs(size) / ladder.step ** rung >= 999.5) rung++;
  return { divisor: ladder.step ** rung, suffix: ` ${ladder.names[rung]}` };
}

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 9 });

export function grouped(value: number): string {
  return GROUPED.format(value);
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

function plainNumber(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(value.toPrecision(3)).toExponential();
  return size >= 999.5 ? grouped(Math.round(value)) : String(Number(value.toPrecision(3)));
}

export function formatNumber(value: number, unit: string): string {
  if (unit === "id") return String(value);
  if (unit === "boolean") return value ? "yes" : "no";
  if (unit === "address") return `0x${value.toString(16)}`;
  if (unit === "percent") return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
  if (!LADDERS[unit]) return plainNumber(value);
  const { divisor, suffix } = scaleFor(value, unit);
  if (divisor === 1 && (unit === "ns" || Number.isInteger(value))) return `${Math.round(value)}${suffix}`;
  const size = Math.abs(value / divisor);
  return (value / divisor).toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2) + suffix;
}

export const formatDuration = (nanos: number) => formatNumber(nanos, "ns");

/** An instant, with as many decimals as tell apart instants that lie `precision` nanoseconds from each other. */
export function formatInstant(nanos: number, precision = 1, size = nanos): string {
  const { divisor, suffix } = scaleFor(size, "ns");
  const decimals = Math.max(0, Math.ceil(Math.log10(divisor / Math.max(1, precision)) - 1e-9));
  return (nanos / divisor).toFixed(decimals) + suffix;
}

/** The value in full. */
export function exactText(cell: Cell): string {
  return Array.isArray(cell) ? `[${cell.map(exactText).join(", ")}]` : String(cell ?? UNKNOWN);
}

export function formatCell(cell: Cell | undefined, unit: string): string {
  if (typeof cell === "number" && unit !== "text") return formatNumber(cell, unit);
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  if (unit === "address" && typeof cell === "string" && /^-?\d+$/.test(cell)) {
    return `0x${BigInt.asUintN(64, BigInt(cell)).toString(16)}`;
  }
  return exactText(cell ?? null);
}

export const hasUnits = (unit: string) => unit in LADDERS;

/** Reads "1.5ms" or "2 GiB" as a number of `unit`; null when it is no such quantity. A time needs its unit. */
export function parseQuantity(text: string, unit: string): number | null {
  if (/^0x[\da-f]+$/i.test(text)) return Number(text);
  const [, digits, suffix = ""] =
    /^\s*(-?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)\s*([^\s\d,.]*)\s*$/i.exec(text) ?? [];
  if (!digits) return null;
  const value = Number(digits.replaceAll(",", ""));
  if (!suffix && unit === "ns" && value !== 0) return null;
  if (!suffix || (suffix === "%" && unit === "percent")) return value;
  const ladder = LADDERS[unit];
  const spelling = (name: string) => name.toLowerCase().replace(/[µμ]/, "u").replace("ib", "b");
  const rung = ladder?.names.findIndex((name) => spelling(name) === spelling(suffix)) ?? -1;
  return ladder && rung >= 0 ? Number((value * ladder.step ** rung).toPrecision(15)) : null;
}

const UNIT_ENDINGS: [RegExp, string][] = [
  [/_ns$/, "ns"],
  [/_?bytes_per_s$/, "bytes_per_s"],
  [/_?flops_per_s$/, "flops_per_s"],
  [/(^|_)bytes$/, "bytes"],
  [/(^|_)(percent|pct)$/, "percent"],
];

/** A finding's evidence has no columns, so its names carry the unit: "wait_ns" is a wait, in nanoseconds. */
export function splitUnit(name: string): { label: string; unit: string } {
  const [ending, unit] = UNIT_ENDINGS.find(([pattern]) => pattern.test(name)) ?? [/$^/, "number"];
  return { label: (name.replace(ending, "") || name).replaceAll("_", " "), unit };
}

const SPELLINGS: Record<string, string> = { gbps: "GB/s", tflops: "TFLOP/s", id: "ID", noc: "NoC" };

/** "step-marker" and "REFERENCE" as "Step marker" and "Reference". */
export function titleOf(name: string): string {
  const words = name
    .toLowerCase()
    .replace(/[-_]/g, " ")
    .replace(/\b(gbps|tflops|id|noc)\b/g, (word) => SPELLINGS[word]!);
  return words.charAt(0).toUpperCase() + words.slice(1);
}
