import { Columns3, X } from "lucide-react";
import type { ReactNode } from "react";
import { withQuery, type Source } from "../../core/api/client";
import type { Cell, Column, TablePage } from "../../core/api/types";
import { counted, grouped } from "../../core/format/units";
import { setParams, usePlace } from "../../core/state/navigation";
import { listOf, toggled } from "../../core/state/place";
import { SearchField } from "../ui/controls";
import { CheckItem, DownloadMenu, Menu } from "../ui/Menu";
import { Pending } from "../ui/notices";
import { parseFilter, parseMatch, tableQuery } from "./filter";
import { Grid, MOST_ROWS } from "./Grid";
import "./table.css";
import { useFirstPage } from "./useRows";

function rowCount({ total_rows, matching_rows }: TablePage): string {
  const count = `${matching_rows === total_rows ? "" : `${grouped(matching_rows)} of `}${counted(total_rows, "row")}`;
  return matching_rows > MOST_ROWS ? `${count}; sort or filter to see past the first ${grouped(MOST_ROWS)}` : count;
}

function filterExample(columns: Column[]): string {
  const time = columns.find(({ unit, name }) => unit === "ns" && name.endsWith("_ns"));
  return time ? `Filter: text, or ${time.name.slice(0, -3)}>1ms` : "Filter: text, or column>5";
}

interface DataTableProps {
  /** Names the downloads. */
  name: string;
  source: Source;
  /** Put first in the toolbar. */
  children?: ReactNode;
  /** Put last. */
  actions?: ReactNode;
  /** Gets a row that the user selects. */
  onPick?: (row: Record<string, Cell>) => void;
}

/** Any table that the server pages. Its sorting, filter and columns live in the address. */
export function DataTable({ name, source, children, actions, onPick }: DataTableProps) {
  const { params } = usePlace();
  // A filter is read against the columns, so they come first. Without a filter both requests are one.
  const plain = useFirstPage(source, { keep: true });
  const columns = plain.data?.columns ?? [];
  const chosen = withQuery(source, tableQuery(params, columns));
  const narrowed = Object.values(tableQuery(params, columns)).some((value) => String(value ?? ""));
  const first = useFirstPage(narrowed ? chosen : source, { keep: true, enabled: Boolean(plain.data) });
  if (!plain.data) return <Pending query={plain} />;

  const matches = parseMatch(params.match, columns);
  const { hint } = parseFilter(params.filter ?? "", columns);
  const flipped = listOf(params.columns);
  const hidden = columns
    .filter((column) => column.detail !== flipped.includes(column.name))
    .map((column) => column.name);
  const file = (label: string, format: string) => ({
    label,
    source: withQuery(chosen, { format }),
    fileName: `${name}.${format}`,
  });
  return (
    <div className="data-table">
      <div className="toolbar">
        {children}
        <SearchField
          aria-label="Filter rows"
          placeholder={filterExample(columns)}
          value={params.filter ?? ""}
          onCommit={(filter) => setParams({ filter })}
        />
        {matches.length > 0 && (
          <button className="chip match" title="Show all rows" onClick={() => setParams({ match: undefined })}>
            <span className="clipped">
              {matches.map(({ column, value }) => `${column.label}: ${value}`).join(", ")}
            </span>
            <X />
          </button>
        )}
        <span className="muted figure spacer row-count">{first.data && rowCount(first.data)}</span>
        <Menu
          label="Columns"
          face={
            <>
              <Columns3 />
              Columns{hidden.length > 0 && <span className="muted">+{hidden.length}</span>}
            </>
          }
        >
          {columns.map((column, index) => (
            <CheckItem
              key={index}
              checked={!hidden.includes(column.name)}
              onChange={() => setParams({ columns: toggled(params.columns, column.name) })}
            >
              {column.label}
            </CheckItem>
          ))}
        </Menu>
        <DownloadMenu label="Download" choices={[file("CSV", "csv"), file("Excel workbook", "xlsx")]} />
        {actions}
      </div>
      {hint && (
        <p className="filter-hint danger" role="alert">
          {hint} That condition is not applied.
        </p>
      )}
      {first.data ? (
        <div className={first.isPlaceholderData ? "data-table stale" : "data-table"}>
          <Grid
            key={JSON.stringify(first.data.columns)}
            label={name}
            source={narrowed ? chosen : source}
            firstPage={first.data}
            hidden={hidden}
            sort={params.sort}
            onPick={onPick}
            onSort={(sort) => setParams({ sort })}
          />
          {first.data.matching_rows === 0 && (
            <p className="no-rows">{first.data.total_rows ? "No row matches." : "No rows."}</p>
          )}
        </div>
      ) : (
        <Pending query={first} />
      )}
    </div>
  );
}
