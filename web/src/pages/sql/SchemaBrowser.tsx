import { ChevronRight, Play } from "lucide-react";
import { useState } from "react";
import { useViews } from "../../core/api/queries";
import type { SqlSchema } from "../../core/api/types";
import { inOwnWords } from "../../core/format/wording";
import { IconButton, SearchField } from "../../widgets/ui/controls";

export function quotedName(name: string): string {
  return /^[a-z_]\w*$/i.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

/** A view's table is described by the command that prints it. */
const COMMAND = /\(opscope ([a-z-]+)(?: --by (\w+))?\)$/;

interface SchemaProps {
  tables: SqlSchema["tables"];
  onInsert: (text: string) => void;
  onRun: (query: string) => void;
}

export function SchemaBrowser({ tables, onInsert, onRun }: SchemaProps) {
  const [wanted, setWanted] = useState("");
  const views = useViews();
  const descriptionOf = ({ description }: { description: string }) =>
    inOwnWords(
      description.replace(COMMAND, (_, view, by) => `(page \`${view}\`${by ? `, by ${by}` : ""})`),
      views,
    );
  const matches = ({ name }: { name: string }) => name.toLowerCase().includes(wanted.toLowerCase());
  return (
    <aside className="schema" aria-label="Schema">
      <div className="toolbar">
        <SearchField
          aria-label="Find a table or column"
          placeholder="Find a table or column"
          value={wanted}
          onCommit={setWanted}
        />
      </div>
      <div className="schema-tables">
        {tables
          .filter((table) => matches(table) || table.columns.some(matches))
          .map((table) => (
            <details key={table.name} open={!matches(table) || undefined}>
              <summary className="row" title={descriptionOf(table)}>
                <ChevronRight />
                <code className="clipped spacer">{table.name}</code>
                <IconButton
                  icon={Play}
                  label={`Show ${table.name}`}
                  onClick={() => onRun(`SELECT * FROM ${quotedName(table.name)} LIMIT 1000`)}
                />
              </summary>
              <p className="muted">{descriptionOf(table)}</p>
              {table.columns.map(({ name, unit }) => (
                <button key={name} className="menu-item" title="Insert" onClick={() => onInsert(quotedName(name))}>
                  <code className="clipped spacer">{name}</code>
                  <span className="muted">{unit}</span>
                </button>
              ))}
            </details>
          ))}
      </div>
    </aside>
  );
}
