// The only module that loads ECharts. Pages without such a chart never fetch it.
import { LineChart, ScatterChart } from "echarts/charts";
import { GridComponent, TooltipComponent } from "echarts/components";
import { init, use as register, type ECharts } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";
import { useEffect, useMemo, useRef, useState, type CSSProperties, type PointerEvent } from "react";
import { useInk } from "../../core/state/theme";
import { followDrag, useSize } from "../ui/hooks";
import type { ChartProps } from "./bars";
import { Legend, useHiddenSeries } from "./Legend";
import { drawable, xyPlot, type TipLine, type Zoom } from "./options";
import { groupField, seriesOf } from "./series";

register([LineChart, ScatterChart, GridComponent, TooltipComponent, CanvasRenderer]);

/** In pixels. */
const DOT_REACH = 9;
const DOUBLE_CLICK_MS = 400;

function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Elements rather than markup, so that names stay text. */
function tipElement(title: string, lines: TipLine[]): HTMLElement {
  const rows = lines.map(({ color, label, value }) => {
    const swatch = element("span", "swatch");
    swatch.style.background = color ?? "transparent";
    return element(
      "div",
      "row",
      swatch,
      element("span", "muted clipped spacer", label),
      element("span", "figure", value),
    );
  });
  return element("div", "", element("strong", "", title), ...rows);
}

function usePlot({ chart, data }: ChartProps, zoom: Zoom | null, hidden: string[]) {
  const ink = useInk();
  return useMemo(() => {
    const series = seriesOf(chart, data, groupField(chart, data)).map((one) => drawable(chart, one));
    const visible = series.map((one) => (hidden.includes(one.name) ? { ...one, points: [] } : one));
    return { series, ...xyPlot(chart, data, visible, zoom, ink, tipElement) };
  }, [chart, data, zoom, hidden, ink]);
}

export function AxisChart(props: ChartProps & { zoom: Zoom | null; onZoom: (zoom: Zoom | null) => void }) {
  const { chart, linkTo, zoom, onZoom } = props;
  const host = useRef<HTMLDivElement>(null);
  const hovered = useRef<[series: number, index: number]>(undefined);
  const [instance, setInstance] = useState<ECharts>();
  const [hidden, toggle] = useHiddenSeries();
  const [brush, setBrush] = useState<CSSProperties>();
  const { series, option, valuesAt, marks } = usePlot(props, zoom, hidden);
  const { width } = useSize(host);

  useEffect(() => {
    const made = init(host.current);
    made.on("mouseover", ({ seriesIndex = 0, dataIndex }) => void (hovered.current = [seriesIndex, dataIndex]));
    made.on("mouseout", () => void (hovered.current = undefined));
    setInstance(made);
    return () => made.dispose();
  }, []);
  useEffect(() => instance?.setOption(option, { notMerge: true }), [instance, option]);
  useEffect(() => instance?.resize(), [instance, width]);

  /** The row of the point that is hit. Lines have no points to hit, so there it is the one that the tooltip shows. */
  function rowAt(plot: ECharts, x: number, y: number): number | undefined {
    // Of dots that overlap, the tooltip shows the one on top.
    const [series, index] = hovered.current ?? [-1, -1];
    if (chart.kind === "scatter" && marks[series]?.[index]) return marks[series][index].row;
    const points = marks.flatMap((own, seriesIndex) =>
      own.map(({ at, row }) => {
        const [left = 0, top = 0] = plot.convertToPixel({ seriesIndex }, at);
        const [across, distance] = [Math.abs(left - x), Math.hypot(left - x, top - y)];
        return { row, across, distance, isDot: chart.kind === "scatter" || own.length === 1 };
      }),
    );
    const hit = points.filter(({ isDot, distance }) => isDot && distance < DOT_REACH);
    if (hit.length > 0) return hit.sort((a, b) => a.distance - b.distance)[0]!.row;
    if (chart.kind === "scatter" || !plot.containPixel("grid", [x, y])) return undefined;
    return points.sort((a, b) => a.across - b.across || a.distance - b.distance)[0]?.row;
  }

  // A double click resets the zoom, so while there is one, a click waits for a second.
  const waiting = useRef<number>(undefined);
  useEffect(() => () => clearTimeout(waiting.current), [zoom]);
  function follow(row: number | undefined) {
    clearTimeout(waiting.current);
    if (row === undefined) return;
    const leave = () => void (window.location.hash = linkTo(row));
    if (zoom) waiting.current = window.setTimeout(leave, DOUBLE_CLICK_MS);
    else leave();
  }

  function beginBrush(press: PointerEvent) {
    if (press.button !== 0) return;
    const box = host.current!.getBoundingClientRect();
    const bothWays = chart.kind === "scatter";
    const dragged = ({ clientX, clientY }: { clientX: number; clientY: number }) => ({
      left: Math.min(press.clientX, clientX) - box.left,
      width: Math.abs(clientX - press.clientX),
      top: bothWays ? Math.min(press.clientY, clientY) - box.top : 0,
      height: bothWays ? Math.abs(clientY - press.clientY) : box.height,
    });
    followDrag(
      (move) => setBrush(dragged(move)),
      (release) => {
        setBrush(undefined);
        const { left, width, top, height } = dragged(release);
        if (!instance) return;
        const moved = Math.hypot(release.clientX - press.clientX, release.clientY - press.clientY);
        if (moved < 4) return follow(rowAt(instance, press.clientX - box.left, press.clientY - box.top));
        if (width < 6 || height < 6) return;
        const valueAt = (pixel: number[]) =>
          instance.convertFromPixel({ gridIndex: 0 }, pixel).map((position, axis) => valuesAt[axis]!(position));
        const [[x0 = 0, y0 = 0], [x1 = 0, y1 = 0]] = [valueAt([left, top + height]), valueAt([left + width, top])];
        onZoom({ x: { start: x0, end: x1 }, y: bothWays ? { start: y0, end: y1 } : null });
      },
    );
  }

  return (
    <>
      <Legend series={series} hidden={hidden} onToggle={toggle} />
      <div className={`plot ${chart.kind}`} onPointerDown={beginBrush} onDoubleClick={() => onZoom(null)}>
        <div ref={host} role="img" aria-label={chart.title} />
        {brush && <div className="brush" style={brush} />}
      </div>
    </>
  );
}
