import { ChartGantt, X } from "lucide-react";
import { useContext, type ReactNode } from "react";
import type { Cell, Column } from "../../core/api/types";
import { exactText, formatCell, grouped, UNKNOWN } from "../../core/format/units";
import { inOwnWords } from "../../core/format/wording";
import { usePlace } from "../../core/state/navigation";
import { linkTo, referenceOfCell, type Reference } from "../../core/state/references";
import { ShownRun } from "../../core/state/run";
import { CopyButton, IconButton, Properties } from "../ui/controls";
import { Prose } from "../ui/Prose";
import type { Row } from "./useRows";

function TimelineLink({ reference }: { reference: Reference }) {
  const href = linkTo(usePlace(), reference);
  return (
    <a className="icon-button" href={href} title="Show on the timeline" aria-label="Show on the timeline">
      <ChartGantt />
    </a>
  );
}

interface CellProps {
  /** The cell whose link it bears: its own, or that of a hidden column. */
  linked: number;
  row: Row;
  columns: Column[];
  index: number;
  maximum: number | null | undefined;
}

export function TableCell({ row, columns, index, linked, maximum }: CellProps) {
  const column = columns[index]!;
  const cell = row.cells[index] ?? null;
  const text = row.short[index] ?? formatCell(cell, column.unit);
  const share = column.additive && typeof cell === "number" && maximum ? cell / maximum : 0;
  const { run, views } = useContext(ShownRun);
  const isPlaced = run?.timeline.available && !row.notSpans.includes(String(row.cells[linked]));
  const reference = isPlaced ? referenceOfCell(columns, row.cells, linked) : undefined;
  const classes = [column.unit === "text" ? "" : "numeric", text === UNKNOWN ? "unknown" : ""];
  return (
    <div
      role="gridcell"
      className={classes.join(" ")}
      title={cell === null ? "Unknown" : column.sentence ? inOwnWords(text, views) : exactText(cell).slice(0, 600)}
    >
      {share !== 0 && (
        <span className={share < 0 ? "cell-bar negative" : "cell-bar"} style={{ scale: `${Math.abs(share)} 1` }} />
      )}
      <span className="clipped">{column.sentence ? <Prose text={text} /> : text}</span>
      {reference && <TimelineLink reference={reference} />}
    </div>
  );
}

function fullText(cell: Cell, unit: string): string {
  if (typeof cell === "number" && ["ns", "bytes"].includes(unit) && Math.abs(cell) >= 1000) {
    return `${formatCell(cell, unit)} (${grouped(cell)} ${unit})`;
  }
  return unit === "number" ? exactText(cell) : formatCell(cell, unit);
}

/** Every cell of a row in full, those of hidden columns too. */
export function RowDetails({ row, columns, onClose }: { row: Row; columns: Column[]; onClose: () => void }) {
  const items = columns.map((column, index): [string, ReactNode] => {
    const text = fullText(row.cells[index] ?? null, column.unit);
    return [column.label, column.sentence ? <Prose text={text} /> : text];
  });
  return (
    <section className="row-details" aria-label="Row">
      <Properties items={items} />
      <CopyButton label="Copy the row" text={() => row.cells.map(exactText).join("\t")} />
      <IconButton icon={X} label="Close" onClick={onClose} />
    </section>
  );
}
