import { ArrowLeftRight } from "lucide-react";
import type { Source } from "../../core/api/client";
import { useAnswer, useViews } from "../../core/api/queries";
import type { Report, RunContents, View } from "../../core/api/types";
import { ChartCard } from "../../widgets/charts/ChartCard";
import type { PageProps } from "../shell/pages";
import { usePlace } from "../../core/state/navigation";
import { FIRST_PAGE, hashOf, HOME, listOf, pageOf } from "../../core/state/place";
import { Notice, Pending } from "../../widgets/ui/notices";
import { Findings } from "./Findings";
import { Facts, Warnings } from "./parts";
import { EXTRAS } from "./pictures";
import "./report.css";
import { viewSource, wideCharts } from "./request";
import { Tables } from "./Tables";
import { ViewControls } from "./ViewControls";

/** A run without times has nothing for the overview's tables, so the overview leads to what it does have. */
function Signposts({ views }: { views: View[] }) {
  const place = usePlace();
  return (
    <div className="signposts">
      {views.map(({ name, title, description }) => (
        <a key={name} className="card" href={hashOf(pageOf(place, name))}>
          <h2>{title}</h2>
          <p className="muted">{description}</p>
        </a>
      ))}
    </div>
  );
}

function ReportBody({ run, view, source }: { run: RunContents; view: View; source: Source }) {
  const Pictures = EXTRAS[view.name]?.pictures;
  // Pictures step through options, and must not vanish at each step.
  const report = useAnswer<Report>(source, { keep: Pictures !== undefined });
  const views = useViews().filter(({ name }) => run.views[name]?.available);
  if (!report.data) return <Pending query={report} />;
  const { facts, findings, warnings, charts, tables } = report.data;
  const wide = wideCharts(charts.map(({ kind }) => kind));
  return (
    <>
      <Facts facts={facts} />
      <Warnings warnings={warnings} />
      <Findings findings={findings} run={run} />
      {Pictures && <Pictures source={source} />}
      <div className="beside">
        {charts.length > 0 && (
          <div className="charts">
            {charts.map((chart, index) => (
              <ChartCard key={index} chart={chart} index={index} source={source} views={views} wide={wide[index]!} />
            ))}
          </div>
        )}
        {view.name === FIRST_PAGE && !run.timeline.available && charts.length === 0 ? (
          <Signposts views={views.filter(({ name }) => name !== view.name)} />
        ) : (
          <Tables tables={tables} source={source} />
        )}
      </div>
    </>
  );
}

/** The page that every view gets. */
export function ReportPage({ run, view }: PageProps) {
  const { params } = usePlace();
  if (!view) return null;
  return (
    <article className={EXTRAS[view.name]?.sideBySide ? "report side-by-side" : "report"}>
      <header>
        <div>
          <h1>{view.name === FIRST_PAGE ? "Overview" : view.title}</h1>
          <p className="muted">{view.description}</p>
        </div>
        <ViewControls view={view} />
      </header>
      {1 + listOf(params.with).length < view.required_inputs ? (
        <Notice icon={ArrowLeftRight} title="Choose the other run">
          <p>
            This view compares runs. Pick one above, or <a href={hashOf(HOME)}>open another</a> first.
          </p>
        </Notice>
      ) : (
        <ReportBody run={run} view={view} source={viewSource(run.id, view, params)} />
      )}
    </article>
  );
}
