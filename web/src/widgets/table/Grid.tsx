import { getCoreRowModel, useReactTable, type Header } from "@tanstack/react-table";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { useEffect, useMemo, useRef, useState, type KeyboardEvent } from "react";
import type { Source } from "../../core/api/client";
import type { Cell, Column, TablePage } from "../../core/api/types";
import { clamp } from "../ui/canvas";
import { followDrag } from "../ui/hooks";
import { RowDetails, TableCell } from "./cells";
import { useRows } from "./useRows";
import { columnWidths } from "./widths";

const ROW_HEIGHT = 30;
/** Browsers cannot lay out a box much taller than this many rows. */
export const MOST_ROWS = 500_000;
const NO_DATA: never[] = [];

function Heading({ header, column }: { header: Header<never, unknown>; column: Column }) {
  const sorted = header.column.getIsSorted();
  function resize(press: React.PointerEvent<HTMLElement>) {
    const from = press.currentTarget.parentElement!.offsetWidth - press.clientX;
    const { table } = header.getContext();
    press.preventDefault();
    followDrag(({ clientX }) =>
      table.setColumnSizing((sizes) => ({ ...sizes, [header.id]: Math.max(48, from + clientX) })),
    );
  }
  return (
    <div
      role="columnheader"
      className={column.unit === "text" ? "" : "numeric"}
      aria-sort={sorted ? `${sorted}ending` : undefined}
    >
      <button className="row" title={column.name} onClick={header.column.getToggleSortingHandler()}>
        <span className="clipped">{column.label}</span>
        {sorted && (sorted === "asc" ? <ArrowUp /> : <ArrowDown />)}
      </button>
      <span className="resizer" onPointerDown={resize} />
    </div>
  );
}

interface GridProps {
  label: string;
  source: Source;
  firstPage: TablePage;
  hidden: string[];
  sort: string | undefined;
  onSort: (sort: string | undefined) => void;
  onPick?: (row: Record<string, Cell>) => void;
}

/** The columns' state. Rows never pass through it: the server sorts them. */
function useColumns({ firstPage: { columns }, hidden, sort, onSort }: GridProps) {
  // By position, because a query may give two columns one name.
  const definitions = useMemo(
    () =>
      columns.map(({ unit }, index) => ({
        id: String(index),
        accessorFn: () => null,
        sortDescFirst: !["text", "id"].includes(unit),
      })),
    [columns],
  );
  const sortedAt = columns.findIndex(({ name }) => name === sort?.replace(/^-/, ""));
  const sorting = sortedAt < 0 ? [] : [{ id: String(sortedAt), desc: sort?.startsWith("-") ?? false }];
  return useReactTable<never>({
    data: NO_DATA,
    columns: definitions,
    getCoreRowModel: getCoreRowModel(),
    manualSorting: true,
    enableMultiSort: false,
    state: {
      sorting,
      columnVisibility: Object.fromEntries(columns.map(({ name }, index) => [index, !hidden.includes(name)])),
    },
    onSortingChange(change) {
      const [next] = typeof change === "function" ? change(sorting) : change;
      onSort(next && `${next.desc ? "-" : ""}${columns[Number(next.id)]!.name}`);
    },
  });
}

export function Grid(props: GridProps) {
  const { label, source, firstPage } = props;
  const { columns, maxima } = firstPage;
  const count = Math.min(firstPage.matching_rows, MOST_ROWS);
  const scroller = useRef<HTMLDivElement>(null);
  const [selected, setSelected] = useState<number | null>(null);
  const [widths] = useState(() => columnWidths(firstPage));
  const table = useColumns(props);
  const virtual = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
    scrollPaddingEnd: ROW_HEIGHT,
  });
  const shown = virtual.getVirtualItems();
  const rowAt = useRows(source, firstPage, [...shown.map(({ index }) => index), selected ?? 0]);
  const selectedRow = selected === null ? undefined : rowAt(selected);

  const identity = JSON.stringify(source);
  useEffect(() => {
    scroller.current?.scrollTo({ top: 0 });
    setSelected(null);
  }, [identity]);

  function select(index: number) {
    setSelected(index);
    const row = rowAt(index);
    if (row) props.onPick?.(Object.fromEntries(columns.map(({ name }, place) => [name, row.cells[place] ?? null])));
  }

  function onKeyDown(event: KeyboardEvent) {
    const moves: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: 15,
      PageUp: -15,
      Home: -count,
      End: count,
    };
    const move = moves[event.key];
    if (event.key === "Escape") setSelected(null);
    if (!move || count === 0) return;
    event.preventDefault();
    const next = clamp((selected ?? -1) + move, 0, count - 1);
    select(next);
    virtual.scrollToIndex(next);
  }

  const headers = table.getLeafHeaders().filter((header) => header.column.getIsVisible());
  const tracks = headers.map(({ id }) => {
    const dragged = table.getState().columnSizing[id];
    return dragged ? { least: dragged, stretch: 0 } : widths[Number(id)]!;
  });
  // While the column with the name of a row's span is hidden, the row's first text leads to the timeline.
  const hiddenName = columns.findIndex(({ name, span_name }) => span_name && props.hidden.includes(name));
  const bearer = hiddenName < 0 ? undefined : headers.find(({ id }) => columns[Number(id)]!.unit === "text")?.id;
  const gridTemplateColumns = tracks.map(({ least, stretch }) => `minmax(${least}px, ${stretch * 4}fr)`).join(" ");
  return (
    <>
      <div
        ref={scroller}
        className="grid"
        role="grid"
        aria-label={label}
        aria-rowcount={count + 1}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: (count + 1) * ROW_HEIGHT, minWidth: tracks.reduce((sum, { least }) => sum + least, 0) }}>
          <div role="row" className="grid-head" style={{ gridTemplateColumns }}>
            {headers.map((header) => (
              <Heading key={header.id} header={header} column={columns[Number(header.id)]!} />
            ))}
          </div>
          {shown.map(({ index, start }) => {
            const row = rowAt(index);
            return (
              <div
                key={index}
                role="row"
                aria-rowindex={index + 2}
                aria-selected={index === selected}
                style={{ gridTemplateColumns, top: start + ROW_HEIGHT }}
                onClick={() => (index === selected ? setSelected(null) : select(index))}
              >
                {row &&
                  headers.map(({ id }) => (
                    <TableCell
                      key={id}
                      linked={id === bearer ? hiddenName : Number(id)}
                      row={row}
                      columns={columns}
                      index={Number(id)}
                      maximum={firstPage.total_rows > 1 ? maxima[Number(id)] : null}
                    />
                  ))}
              </div>
            );
          })}
        </div>
      </div>
      {selectedRow && <RowDetails row={selectedRow} columns={columns} onClose={() => setSelected(null)} />}
    </>
  );
}
