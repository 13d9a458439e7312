import {
  ArrowLeftRight,
  Box,
  ChartGantt,
  ChartScatter,
  CirclePause,
  Cpu,
  Database,
  FileCode,
  Flame,
  Footprints,
  Gauge,
  Layers,
  LayoutDashboard,
  Lightbulb,
  MemoryStick,
  Network,
  Rocket,
  Route,
  Rows3,
  Sigma,
  SlidersHorizontal,
  SquareFunction,
  Table2,
  Workflow,
  type LucideIcon,
} from "lucide-react";
import type { ComponentType } from "react";
import type { Availability, RunContents, View } from "../../core/api/types";
import { ReportPage } from "../report/ReportPage";
import { FIRST_PAGE } from "../../core/state/place";
import { groupBy } from "../../widgets/charts/series";
import { deferred } from "../../widgets/ui/deferred";

export interface PageProps {
  run: RunContents;
  /** The view of the page's name. A tool has none. */
  view?: View;
}

export interface Page {
  name: string;
  title: string;
  icon: LucideIcon;
  component: ComponentType<PageProps>;
  view?: View;
  /** Absent when the page suits every run. */
  availability?: (run: RunContents) => Availability | undefined;
}

// The pages with code of their own. One that bears a view's name replaces that view's generic page.
const SPECIAL_PAGES: Page[] = [
  {
    name: "timeline",
    title: "Timeline",
    icon: ChartGantt,
    component: deferred(async () => (await import("../timeline/TimelinePage")).TimelinePage),
    availability: (run) => run.timeline,
  },
  {
    name: "flame",
    title: "Flame graph",
    icon: Flame,
    component: deferred(async () => (await import("../flame/FlamePage")).FlamePage),
    availability: (run) => run.timeline,
  },
  {
    name: "sql",
    title: "SQL",
    icon: Database,
    component: deferred(async () => (await import("../sql/SqlPage")).SqlPage),
  },
];

// Decoration only: a view that is not here gets a table.
const ICONS: Record<string, LucideIcon> = {
  summary: LayoutDashboard,
  kernels: Cpu,
  ops: SquareFunction,
  sources: FileCode,
  layers: Rows3,
  serving: Gauge,
  steps: Footprints,
  stages: Layers,
  modules: Box,
  launches: Rocket,
  memory: MemoryStick,
  hang: CirclePause,
  distributed: Network,
  cluster: Network,
  roofline: ChartScatter,
  idle: CirclePause,
  numerics: Sigma,
  compare: ArrowLeftRight,
  advise: Lightbulb,
  whatif: SlidersHorizontal,
  "critical-path": Route,
  graph: Workflow,
  perf: Rocket,
  npu: Cpu,
  buffers: MemoryStick,
  operation: Box,
  noc: Network,
  topology: Workflow,
};

function pageOfView(view: View): Page {
  return {
    name: view.name,
    title: view.name === FIRST_PAGE ? "Overview" : view.title,
    icon: ICONS[view.name] ?? Table2,
    component: ReportPage,
    availability: (run) => run.views[view.name],
    ...SPECIAL_PAGES.find((page) => page.name === view.name),
    view,
  };
}

export interface PageGroups {
  /** Those that the run has data for, under the question that they answer. The first group has none. */
  offered: Map<string, Page[]>;
  lacking: Page[];
}

export function groupPages(views: View[], run: RunContents | undefined): PageGroups {
  const ofViews = views.map(pageOfView);
  const tools = SPECIAL_PAGES.filter((page) => !views.some((view) => view.name === page.name));
  const all = [
    ...ofViews.filter(({ name }) => name === FIRST_PAGE),
    ...tools,
    ...ofViews.filter(({ name }) => name !== FIRST_PAGE),
  ];
  const questionOf = ({ name, view }: Page) => (name === FIRST_PAGE ? "" : (view?.question ?? ""));
  const lacks = (page: Page) => run !== undefined && page.availability?.(run)?.available === false;
  const offered = all.filter((page) => !lacks(page) && (run !== undefined || !questionOf(page)));
  return { offered: groupBy(offered, questionOf), lacking: all.filter(lacks) };
}
