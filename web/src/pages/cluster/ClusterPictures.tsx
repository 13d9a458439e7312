import { useMemo } from "react";
import { useRecords } from "../../core/api/records";
import "../compare/compare.css";
import { formatDuration, formatNumber } from "../../core/format/units";
import { HeatScale, Picture, useTip, type PictureProps } from "../../widgets/pictures/Picture";
import { follow, setParams, usePlace } from "../../core/state/navigation";
import { Segmented } from "../../widgets/ui/controls";
import { HeatGrid } from "./HeatGrid";
import { linkCells, type Link } from "./links";

const FIGURES = [
  { value: "caused_wait_ns", label: "Held others up" },
  { value: "waited_ns", label: "Waited" },
  { value: "time_ns", label: "Step time" },
  { value: "compute_ns", label: "Compute" },
  { value: "dataloader_ns", label: "Data loading" },
];

type RankStep = { rank: number; step: number | null } & Record<string, number | null>;

interface Task {
  stage: number;
  rank: number;
  phase: string;
  start_ns: number;
  time_ns: number;
}

const openTimeline = (rank: number, step?: number | null) => follow({ to: "step", rank, step });

function openLink({ source_rank, destination_rank, link }: Link) {
  const values = { source_rank: String(source_rank), destination_rank: String(destination_rank), link };
  follow({ to: "rows", view: "cluster", table: "link_matrix", values });
}

const largest = (values: number[]) => values.reduce((most, value) => Math.max(most, value), 0);
const stepName = (step: number) => `Step ${step}`;
const rankName = (rank: number) => `Rank ${rank}`;
const destinationName = (rank: number) => `To ${rank}`;
const sourceName = (rank: number) => `From ${rank}`;

function RanksBySteps({ rows }: { rows: RankStep[] }) {
  const figure = usePlace().params.heat ?? FIGURES[0]!.value;
  const most = largest(rows.map((row) => row[figure] ?? 0));
  const cells = useMemo(
    () =>
      rows.map((row) => ({
        column: row.rank,
        row: row.step ?? 0,
        heat: (row[figure] ?? 0) / (most || 1),
        figures: row,
      })),
    [rows, figure, most],
  );
  const tools = (
    <>
      <Segmented label="Figure" value={figure} choices={FIGURES} onChange={(heat) => setParams({ heat })} />
      <HeatScale low="0" high={formatDuration(most)} />
    </>
  );
  return (
    <Picture title="Steps by rank" tools={tools}>
      <HeatGrid
        label="A column for each rank and a row for each step"
        cells={cells}
        rowName={stepName}
        columnName={rankName}
        describe={({ figures }) => [
          ["Rank", figures.rank],
          ["Step", figures.step],
          ...FIGURES.filter(({ value }) => figures[value] != null).map(({ value, label }): [string, string] => [
            label,
            formatDuration(figures[value] ?? 0),
          ]),
        ]}
        onPick={({ figures }) => openTimeline(figures.rank, figures.step)}
      />
    </Picture>
  );
}

function LinkMatrix({ links }: { links: Link[] }) {
  const cells = useMemo(() => linkCells(links), [links]);
  return (
    <Picture title="Bandwidth from rank to rank" tools={<HeatScale low="The best of its kind" high="None" />}>
      <HeatGrid
        label="A row for each sender and a column for each receiver"
        cells={cells}
        rowName={sourceName}
        columnName={destinationName}
        describe={(cell) => [
          ["Link", `${cell.row} to ${cell.column}, ${cell.link}`],
          ["Moved", formatNumber(cell.bytes, "bytes")],
          ["Bandwidth", cell.bytes_per_second && formatNumber(cell.bytes_per_second, "bytes_per_s")],
          ["Note", cell.heat === null ? "Too little data to judge the link" : null],
        ]}
        onPick={openLink}
      />
    </Picture>
  );
}

function Pipeline({ tasks }: { tasks: Task[] }) {
  const { tip, tipFor } = useTip();
  const end = largest(tasks.map((task) => task.start_ns + task.time_ns));
  const colors: Record<string, string> = { Forward: "var(--accent)", Backward: "var(--good)" };
  return (
    <Picture
      title="Pipeline"
      tools={
        <span className="muted">
          {tasks.some(({ phase }) => phase === "Backward") && "Blue is forward and green backward. "}Gaps are bubbles.
        </span>
      }
    >
      <div className="waterfall aligned">
        {[...new Set(tasks.map((task) => task.stage))].map((stage) => (
          <div key={stage}>
            <span>Stage {stage}</span>
            <span className="lane">
              {tasks
                .filter((task) => task.stage === stage)
                .map(({ rank, phase, start_ns, time_ns }, index) => (
                  <i
                    key={index}
                    role="button"
                    style={{
                      left: `${(100 * start_ns) / end}%`,
                      width: `${(100 * time_ns) / end}%`,
                      background: colors[phase] ?? "var(--faint)",
                    }}
                    onClick={() => openTimeline(rank)}
                    {...tipFor([
                      ["Phase", phase],
                      ["Rank", rank],
                      ["Time", formatDuration(time_ns)],
                    ])}
                  />
                ))}
            </span>
          </div>
        ))}
      </div>
      {tip}
    </Picture>
  );
}

export function ClusterPictures({ source }: PictureProps) {
  const steps = useRecords<RankStep>(source, "rank_steps");
  const links = useRecords<Link>(source, "link_matrix");
  const tasks = useRecords<Task>(source, "pipeline_tasks");
  return (
    <>
      {steps?.[0] && <RanksBySteps rows={steps} />}
      <div className="picture-pair">
        {links?.[0] && <LinkMatrix links={links} />}
        {tasks?.[0] && <Pipeline tasks={tasks} />}
      </div>
    </>
  );
}
