// The server's pictures of memory, as docs/reference/http-api.md describes them.

export interface StackedColumn {
  level: number;
  time_ns: number | null;
  allocated_bytes: number | null;
  reserved_bytes: number | null;
  runs: number[];
}

export interface Stacked {
  levels: number;
  first: number;
  last: number;
  rows: number;
  top_bytes: number;
  has_segments: boolean;
  parts: string[];
  columns: StackedColumn[];
}

export interface Segments {
  level: number;
  cells: number;
  segments: number;
  time_ns: number | null;
  reserved_bytes: number;
  allocated_bytes: number;
  largest_free_bytes: number;
  parts: string[];
  runs: number[];
  starts: number[];
}

/** A negative block is memory that no recorded block explains, or `FREE`. */
export interface CellRun {
  block: number;
  part: number;
  start: number;
  end: number;
}
export const FREE = -2;

export function runsOf(numbers: number[]): CellRun[] {
  return Array.from({ length: numbers.length / 3 }, (_, index) => ({
    block: numbers[3 * index]!,
    part: numbers[3 * index + 1]!,
    start: numbers[3 * index - 1] ?? 0,
    end: numbers[3 * index + 2]!,
  }));
}

export const runAt = (numbers: number[], cell: number) =>
  runsOf(numbers).find(({ start, end }) => start <= cell && cell < end);

// Hue and saturation, in the order of the server's parts.
const TONES = ["145 45%", "270 55%", "175 55%", "222 75%", "32 85%", "220 10%"];

/** Neighbours differ in lightness, so that single blocks can be told apart. */
export function blockColor(part: number, block = 0): string {
  return `hsl(${TONES[part]} ${56 + ((Math.imul(block, 2654435761) >>> 16) % 5) * 4}%)`;
}
