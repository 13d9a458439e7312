import { useEffect, useRef } from "react";
import { below, type Source } from "../../core/api/client";
import type { TableHead } from "../../core/api/types";
import { grouped } from "../../core/format/units";
import { setParams, usePlace } from "../../core/state/navigation";
import type { Params } from "../../core/state/place";
import { DataTable } from "../../widgets/table/DataTable";
import { NO_TABLE_PARAMS } from "../../core/state/references";
import { parseMatch } from "../../widgets/table/filter";
import { Prose } from "../../widgets/ui/Prose";
import { EXTRAS } from "./pictures";

function showInPicture(params: Params) {
  setParams(params);
  document.querySelector("main .picture")?.scrollIntoView({ block: "nearest" });
}

/** A report's tables, one at a time. */
export function Tables({ tables, source }: { tables: TableHead[]; source: Source }) {
  const { page, params } = usePlace();
  const card = useRef<HTMLElement>(null);
  const table = tables.find(({ name }) => name === params.table) ?? tables[0];
  // A link leads to its table, but a tab that was pressed is in view already.
  const pressed = useRef<string>(undefined);
  const named = table && params.table;
  const matched = table && parseMatch(params.match, table.columns)[0]?.value;
  useEffect(() => {
    if (matched === undefined && (!named || named === pressed.current)) return;
    // Charts above it arrive later and push it down, so it is kept in view until the page has settled.
    const observer = new ResizeObserver(() => card.current?.scrollIntoView({ block: "nearest" }));
    observer.observe(card.current!.parentElement!);
    const timer = setTimeout(() => observer.disconnect(), 1000);
    return () => {
      clearTimeout(timer);
      observer.disconnect();
    };
  }, [named, matched]);
  if (!table) return null;
  const pointsTo = EXTRAS[page]?.rows?.[table.name];
  return (
    <section ref={card} className="card tables">
      <div className="tabs" role="tablist">
        {tables.map(({ name, title, total_rows }) => (
          <button
            key={name}
            role="tab"
            aria-selected={name === table.name}
            onClick={() => {
              pressed.current = name;
              setParams({ ...NO_TABLE_PARAMS, table: name });
            }}
          >
            {title || name} <span className="figure">{grouped(total_rows)}</span>
          </button>
        ))}
      </div>
      <DataTable
        key={table.name}
        name={table.name}
        source={below(source, "tables", table.name)}
        onPick={pointsTo && ((row) => showInPicture(pointsTo(row)))}
      />
      {table.note && (
        <p className="table-note">
          <Prose text={table.note} />
        </p>
      )}
    </section>
  );
}
