// ECharts options for lines and scatter plots.
import type { EChartsCoreOption } from "echarts/core";
import type { Chart, Column, Rows } from "../../core/api/types";
import { formatNumber, grouped, scaleFor } from "../../core/format/units";
import type { Interval } from "../../core/state/place";
import type { Ink } from "../../core/state/theme";
import { fieldOf, largestSize, type Series } from "./series";

export interface Zoom {
  x: Interval;
  y: Interval | null;
}

interface Plot {
  option: EChartsCoreOption;
  /** From a position on the x axis, and on the first y axis, to its value. */
  valuesAt: ((position: number) => number)[];
  /** For each series, the positions of the points that stand for something, and their rows. */
  marks: { at: number[]; row: number }[][];
}

export interface TipLine {
  color?: string;
  label: string;
  value: string;
}

/** Turns a title and lines into what the tooltip shows. */
export type TipMaker = (title: string, lines: TipLine[]) => unknown;

interface Hit {
  seriesIndex: number;
  dataIndex: number;
}

function logLabel(value: number, unit: string): string {
  return unit === "number" && value >= 1e6
    ? Number(value.toPrecision(3)).toExponential().replace("+", "")
    : formatNumber(value, unit).replace(/\.0+(?!\d)/, "");
}

/**
 * ECharts gets positions rather than values: in ms or MiB, so that ticks are round there, or as exponents, because its own
 * logarithmic axis rounds very small values to zero.
 */
function valueAxis(unit: string, size: number, log: boolean, range: Interval | null | undefined, ink: Ink) {
  const { divisor, suffix } = scaleFor(size, unit);
  const base = unit === "bytes" ? 2 : 10;
  const position = (value: number) => (log ? Math.log10(value) / Math.log10(base) : value / divisor);
  const valueAt = (at: number) => (log ? base ** at : at * divisor);
  const extreme = unit === "number" && size > 0 && (size < 1e-3 || size >= 1e9);
  function formatter(at: number) {
    if (log || extreme || unit === "address") return logLabel(valueAt(at), unit);
    return at === 0 ? "0" : unit === "id" ? String(at) : grouped(at) + suffix;
  }
  const axis = {
    type: "value",
    scale: log,
    min: range ? position(range.start) : undefined,
    max: range ? position(range.end) : undefined,
    minInterval: (log ? !range : ["id", "count"].includes(unit)) ? 1 : undefined,
    splitNumber: 4,
    axisLine: { show: false, onZero: false },
    axisTick: { show: false },
    axisLabel: {
      color: ink.muted,
      fontSize: 11,
      hideOverlap: true,
      formatter,
      ...(range && { showMinLabel: false, showMaxLabel: false }),
    },
    splitLine: { lineStyle: { color: ink.grid } },
    nameTextStyle: { color: ink.faint, fontSize: 11 },
  };
  return { axis, position, valueAt };
}

function frame(ink: Ink, tooltip: object, top: number) {
  return {
    animation: false,
    textStyle: { fontFamily: ink.font },
    grid: { left: 4, right: 28, top, bottom: 24, containLabel: true },
    tooltip: {
      confine: true,
      transitionDuration: 0,
      className: "chart-tip",
      backgroundColor: ink.surface,
      borderColor: ink.line,
      textStyle: { color: ink.text, fontSize: 12 },
      ...tooltip,
    },
  };
}

/** The points that can be drawn: both values known, and positive on a logarithmic axis. Lines go by x. */
export function drawable(chart: Chart, series: Series): Series {
  const fits = (value: unknown, log: boolean) => typeof value === "number" && (!log || value > 0);
  const points = series.points.filter(({ x, y }) => fits(x, chart.log_x) && fits(y, chart.log_y));
  return { ...series, points: chart.kind === "lines" ? points.sort((a, b) => Number(a.x) - Number(b.x)) : points };
}

/** Among lines on a log axis, a lone point marks a place and a level line is a limit. */
function accentOf({ name, points }: Series, all: Series[], ink: Ink): object {
  if (!all.some((other) => other.points.length > 2 && !isLevel(other.points))) return {};
  if (points.length === 1) {
    const label = { show: true, formatter: () => name, color: ink.text, textBorderColor: ink.surface };
    return { symbolSize: 13, z: 5, label: { ...label, textBorderWidth: 3, fontWeight: "bold" } };
  }
  return isLevel(points) ? { showSymbol: false, lineStyle: { width: 1.5, type: "dashed" } } : {};
}

const isLevel = (points: Series["points"]) => points.every(({ y }) => y === points[0]?.y);

export function xyPlot(chart: Chart, data: Rows, series: Series[], zoom: Zoom | null, ink: Ink, tip: TipMaker): Plot {
  const lines = chart.kind === "lines";
  const [x, label] = [fieldOf(data, chart.x), fieldOf(data, chart.label)];
  const xs = series.flatMap(({ points }) => points.map((point) => point.x));
  const across = valueAxis(
    x?.column.unit ?? "number",
    zoom ? largestSize([zoom.x.start, zoom.x.end]) : largestSize(xs),
    chart.log_x,
    zoom?.x,
    ink,
  );
  const units = [...new Set(series.map(({ column }) => column.unit))];
  const ups = units.map((unit, at) => {
    const own = series.filter(({ column }) => column.unit === unit);
    const size = largestSize(own.flatMap(({ points }) => points.map(({ y }) => y)));
    const { axis, ...scale } = valueAxis(unit, size, chart.log_y, at === 0 ? zoom?.y : null, ink);
    const labels = [...new Set(own.map(({ column }) => column.label))];
    const name = labels.length === 1 || units.length > 1 ? labels.join(", ") : "";
    const nameTextStyle = { ...axis.nameTextStyle, align: at === 0 ? "left" : "right" };
    return {
      ...scale,
      axis: { ...axis, name, nameTextStyle, show: at < 2, splitLine: { ...axis.splitLine, show: at === 0 } },
    };
  });
  function formatter(given: Hit | Hit[]) {
    const hits = [given].flat().map(({ seriesIndex, dataIndex }) => ({
      ...series[seriesIndex]!,
      point: series[seriesIndex]!.points[dataIndex]!,
    }));
    const { row } = hits[0]!.point;
    const figure = (column: Column, value: number | null) => formatNumber(value ?? 0, column.unit);
    const values = hits.slice(0, 12).map(({ name, color, column, point }) => ({
      color,
      label: lines ? name : column.label,
      value: figure(column, point.y),
    }));
    const title = label && label.cell(row) !== null ? label.name(row) : lines || series.length < 2 ? "" : hits[0]!.name;
    return tip(title, [{ label: x?.column.label ?? "", value: x?.text(row) ?? "" }, ...values]);
  }
  const numbered = x?.column.unit === "id";
  const fitted = lines &&
    !zoom &&
    !chart.log_x && {
      min: "dataMin",
      max: "dataMax",
      axisLabel: { ...across.axis.axisLabel, showMinLabel: numbered || xs.includes(0), showMaxLabel: numbered },
    };
  const marks: Plot["marks"] = [];
  const option = {
    ...frame(ink, { trigger: lines ? "axis" : "item", formatter }, ups.some(({ axis }) => axis.name) ? 30 : 12),
    xAxis: {
      ...across.axis,
      splitNumber: 6,
      scale: true,
      name: x?.column.label,
      nameLocation: "middle",
      nameGap: 26,
      ...fitted,
    },
    yAxis: ups.map(({ axis }) => axis),
    series: series.map(({ name, color, column, points }, index) => {
      const yAxisIndex = units.indexOf(column.unit);
      const values = points.map((point) => [
        across.position(Number(point.x)),
        ups[yAxisIndex]!.position(Number(point.y)),
      ]);
      // Among named points, a series that names none, or only itself, is a guide such as a roof.
      const guide =
        label && points.length > 2 && points.every(({ row }) => label.cell(row) === null || label.text(row) === name);
      marks.push(guide ? [] : points.map(({ row }, place) => ({ at: values[place]!, row })));
      const look =
        lines || guide
          ? {
              type: "line",
              // A level over time, such as memory in use, holds until it next changes.
              step: x?.column.unit === "ns" && ["bytes", "count"].includes(column.unit) && "end",
              showSymbol: lines && points.length <= 40,
              symbol: "circle",
              symbolSize: points.length === 1 ? 10 : 5,
              lineStyle: { width: 1.5 },
              areaStyle: series.length === 1 && !chart.log_y ? { opacity: 0.08 } : undefined,
              emphasis: { disabled: true },
              ...(lines && chart.log_y && accentOf(series[index]!, series, ink)),
            }
          : {
              type: "scatter",
              symbolSize: xs.length > 3000 ? 4 : xs.length > 300 ? 6 : 9,
              itemStyle: { opacity: 0.72 },
              progressive: 0,
            };
      return { ...look, color, yAxisIndex, data: values };
    }),
  };
  return { option, marks, valuesAt: [across, ...ups].map(({ valueAt }) => valueAt) };
}
