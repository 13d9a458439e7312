import { ArrowRight } from "lucide-react";
import { useMemo } from "react";
import { below, withQuery, type Source } from "../../core/api/client";
import { useAnswer } from "../../core/api/queries";
import type { Chart, ChartRows, View } from "../../core/api/types";
import { exactText, grouped } from "../../core/format/units";
import { setParams, usePlace } from "../../core/state/navigation";
import { hashOf, listOf, pageOf, parseInterval } from "../../core/state/place";
import { linkTo, type Reference } from "../../core/state/references";
import { deferred } from "../ui/deferred";
import { Contained, Pending } from "../ui/notices";
import { BarChart, ShareChart } from "./bars";
import "./charts.css";
import type { Zoom } from "./options";
import { fieldOf, seriesOf } from "./series";
import { StackedBars } from "./StackedBars";

const AxisChart = deferred(async () => (await import("./AxisChart")).AxisChart);

function parseZoom(text: string | undefined): Zoom | null {
  const x = parseInterval(text);
  return x && { x, y: parseInterval(listOf(text).slice(2).join(",")) };
}

function zoomText(zoom: Zoom | null): string | undefined {
  const ends = [zoom?.x, zoom?.y].flatMap((range) => (range ? [range.start, range.end] : []));
  return ends.map((value) => Number(value.toPrecision(12))).join(",");
}

/** What one row of a chart stands for. Failing all else, that is its row in the chart's own table. */
function referenceOfMark(chart: Chart, data: ChartRows, row: number, page: string, views: View[]): Reference {
  const cell = (column: string | null) => fieldOf(data, column)?.cell(row) ?? null;
  const values = (keys: [string, string][]) =>
    Object.fromEntries(keys.flatMap(([own, other]) => (cell(own) === null ? [] : [[other, exactText(cell(own))]])));
  const has = (name: string | null) => views.some((view) => view.name === name);
  const stated = chart.references.find(
    ({ mark, view, keys }) =>
      (mark === null || mark === cell(chart.x)) &&
      (view === null || has(view)) &&
      Object.keys(keys).every((key) => cell(key) !== null),
  );
  if (stated)
    return {
      to: "rows",
      view: stated.view ?? page,
      table: stated.table,
      values: values(Object.entries(stated.keys)),
      steps: chart.steps,
    };
  const keys = [chart.label ?? chart.x, ...(chart.series === "rank" ? ["rank"] : [])];
  return {
    to: "rows",
    view: has(chart.view) ? chart.view! : page,
    table: chart.table,
    values: values(keys.map((key) => [key, key])),
  };
}

interface ChartCardProps {
  chart: Chart;
  index: number;
  /** Of the view's report. */
  source: Source;
  /** Those that the run has data for. */
  views: View[];
  wide: boolean;
}

export function ChartCard({ chart, index, source, views, wide }: ChartCardProps) {
  const place = usePlace();
  const evidence = views.find(({ name }) => name === chart.view && name !== place.page);
  const zoomParam = place.params[`zoom${index}`];
  const zoom = useMemo(() => parseZoom(zoomParam), [zoomParam]);
  const onZoom = (next: Zoom | null) => setParams({ [`zoom${index}`]: zoomText(next) });
  const rows = below(source, "charts", index);
  const whole = useAnswer<ChartRows>(rows);
  const refine = Boolean(zoom && whole.data?.thinned);
  const closer = useAnswer<ChartRows>(withQuery(rows, { from: zoom?.x.start, to: zoom?.x.end }), {
    enabled: refine,
    keep: true,
  });
  const data = (refine && closer.data) || whole.data;

  function body(data: ChartRows) {
    const props = {
      chart,
      data,
      linkTo: (row: number) => linkTo(place, referenceOfMark(chart, data, row, place.page, views)),
    };
    if (seriesOf(chart, data, undefined).length === 0)
      return <p className="no-rows">Nothing to draw for this selection.</p>;
    if (chart.kind === "share") return <ShareChart {...props} />;
    if (chart.kind === "bars") return <BarChart {...props} />;
    if (chart.kind === "stacked_bars") return <StackedBars {...props} />;
    return <AxisChart {...props} zoom={zoom} onZoom={onZoom} />;
  }

  return (
    <section className={wide ? "card chart wide" : "card chart"} aria-label={chart.title}>
      <header className="row">
        <h2 className="spacer">{chart.title}</h2>
        {zoom ? (
          <button className="link" onClick={() => onZoom(null)}>
            Reset zoom
          </button>
        ) : (
          ["lines", "scatter"].includes(chart.kind) && <span className="chart-note">Drag to zoom</span>
        )}
        {evidence && (
          <a className="row" href={hashOf(pageOf(place, evidence.name))}>
            {evidence.title} <ArrowRight />
          </a>
        )}
      </header>
      <Contained>{data ? body(data) : <Pending query={whole} />}</Contained>
      {data?.thinned && (
        <p className="chart-note">
          {grouped(data.rows.length)} of {grouped(data.total_rows)} points. Zoom in for more.
        </p>
      )}
    </section>
  );
}
