// The server's answers, as docs/reference/http-api.md describes them.

export type Cell = null | boolean | number | string | Cell[];

export interface Column {
  name: string;
  label: string;
  unit: string;
  additive: boolean;
  detail: boolean;
  span_name: boolean;
  /** The length of a stretch of the timeline, which begins at the row's `start_ns`. */
  stretch: boolean;
  timeline_step: boolean;
  /** Holds opscope's own sentences. */
  sentence: boolean;
  /** A time at which the one call that the row is about runs. */
  during_call: boolean;
}

export interface Rows {
  columns: Column[];
  rows: Cell[][];
  short: Record<string, (string | null)[]>;
}

export interface TablePage extends Rows {
  offset: number;
  total_rows: number;
  matching_rows: number;
  maxima: (number | null)[];
  /** Names in these rows that no span bears. */
  not_spans: string[];
}

export interface Run {
  id: string;
  name: string;
  path: string;
  uploaded: boolean;
  uploaded_at_ms: number | null;
  bytes: number | null;
  state: "closed" | "loading" | "ready" | "failed";
  error: string | null;
  progress: { done: number; total: number } | null;
}

export interface Availability {
  available: boolean;
  reason: string | null;
  hint: string | null;
}

export interface RunContents extends Run {
  profiles: { index: number; rank: number; capture: number; file: string }[];
  recording: number;
  recordings: { number: number; description: string; whole: boolean; repeat: boolean }[];
  framework: string;
  /** It counts cycles, so a clock turns them into times. */
  takes_clock: boolean;
  clock_mhz: number | null;
  steps: number[];
  duration_ns: number | null;
  views: Record<string, Availability>;
  timeline: Availability;
  device_work: Availability;
}

export interface ViewOption {
  name: string;
  type: "flag" | "integer" | "number" | "text" | "choice";
  help: string;
  choices: string[] | null;
  default: string | null;
}

export interface View {
  name: string;
  title: string;
  question: string;
  description: string;
  inputs: string[];
  required_inputs: number;
  repeats_last_input: boolean;
  options: ViewOption[];
  /** Files of other layouts that can be made of it. */
  files: { name: string; label: string; options: ViewOption[] }[];
}

/** What the marks of a chart stand for, where that is not a row of its own table. */
export interface MarkReference {
  mark: string | null;
  view: string | null;
  table: string | null;
  /** From the chart's columns to the table's. */
  keys: Record<string, string>;
}

export interface Chart {
  kind: "share" | "bars" | "stacked_bars" | "lines" | "scatter";
  title: string;
  table: string;
  x: string;
  y: string[];
  series: string | null;
  label: string | null;
  view: string | null;
  log_x: boolean;
  log_y: boolean;
  references: MarkReference[];
  /** If it covers only some steps, these. */
  steps: number[];
}

export interface ChartRows extends Rows {
  total_rows: number;
  thinned: boolean;
}

export interface Finding {
  rule: string;
  title: string;
  advice: string;
  rank: number | null;
  saving_ns: number | null;
  saving_is_bound: boolean;
  /** A guess that gave up its saving, so as not to outrank a measured cause. */
  at_most_ns?: number;
  minor: boolean;
  evidence: Record<string, Cell>;
  /** Where its evidence is listed. */
  rows: { view: string; table: string; sort: string | null; values: Record<string, string> } | null;
  /** "OPTION=VALUE" of the view `whatif`. */
  what_if: string | null;
  moment?: { capture: number; start: number; end: number; span: string | null };
}

export interface Warning {
  code: string;
  file: string | null;
  count: number;
  message: string;
}

export interface TableHead {
  name: string;
  title: string;
  note: string | null;
  columns: Column[];
  total_rows: number;
}

export interface Report {
  title: string;
  facts: { label: string; text: string }[];
  findings: Finding[];
  warnings: Warning[];
  charts: Chart[];
  tables: TableHead[];
}

export interface Track {
  id: string;
  kind: string;
  process: string;
  name: string;
  device: number | null;
  rows: number;
  spans: number;
  /** When a stream ran the work of the selected steps and range. */
  selected?: { start: number; end: number }[];
}

export interface Counter {
  id: string;
  process: string;
  name: string;
  min: number;
  max: number;
}

export interface TimelineProfile {
  index: number;
  rank: number;
  capture: number;
  start: number;
  end: number;
  aligned: "clock" | "start";
  /** `start` and `end` are the host's span; the step's time runs from `begins` to `done`. */
  steps: { number: number; start: number; end: number; begins: number; done: number }[];
  tracks: Track[];
  counters: Counter[];
}

export interface Span {
  id: string;
  track: string;
  depth: number;
  start: number;
  duration: number;
  name: string;
  short_name: string;
  kind: string;
}

export interface SpanLink {
  kind: "launch" | "backward" | "flow";
  from: Span;
  to: Span;
}

export interface SpanDetails extends Span {
  rank: number;
  self_time: number;
  category: string | null;
  module: string | null;
  step: number | null;
  input_shapes: string | null;
  input_types: string | null;
  /** The operator that the source names on device work itself. */
  operator_type: string | null;
  bytes: number | null;
  arguments: Record<string, unknown> | null;
  device_time: number | null;
  source: string | null;
  /** Of device work: its launch, then the operators around that. */
  origin: (Span & { input_shapes: string | null })[];
  no_launch: string | null;
  ancestors: Span[];
  links: SpanLink[];
  total_links: number;
  rows: { view: string; table: string; title: string; column: string }[];
}

export interface TrackWindow {
  id: string;
  span: string[];
  start: number[];
  duration: number[];
  depth: number[];
  count: number[];
  name: number[];
  kind: number[];
}

export interface CounterWindow {
  id: string;
  time: number[];
  min: number[];
  max: number[];
  last: number[];
}

export interface TimelineWindow {
  names: string[];
  kinds: string[];
  tracks: TrackWindow[];
  counters: CounterWindow[];
}

export interface SearchResult {
  total: number;
  index: number | null;
  span: Span | null;
}

export interface FlameNode {
  id: number | string;
  depth: number;
  name: string;
  short_name: string;
  kind: string;
  total_ns: number;
  self_ns: number;
  calls: number;
}

export interface SqlSchema {
  tables: { name: string; description: string; columns: { name: string; unit: string }[] }[];
  examples: { title: string; query: string }[];
}
