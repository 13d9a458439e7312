import { useQueryClient } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useRef } from "react";
import { runSource, useAnswer } from "../../core/api/queries";
import type { SqlSchema } from "../../core/api/types";
import type { PageProps } from "../shell/pages";
import { setParams, usePlace } from "../../core/state/navigation";
import { selectionOf } from "../../core/state/place";
import { DataTable } from "../../widgets/table/DataTable";
import { NO_TABLE_PARAMS } from "../../core/state/references";
import { useDraft } from "../../widgets/ui/controls";
import { Menu } from "../../widgets/ui/Menu";
import { Pending } from "../../widgets/ui/notices";
import { SchemaBrowser } from "./SchemaBrowser";
import "./sql.css";

function Examples({ examples, onRun }: { examples: SqlSchema["examples"]; onRun: (query: string) => void }) {
  return (
    <div className="examples">
      <h2 className="caption">Start from an example</h2>
      {examples.map(({ title, query }) => (
        <button key={title} className="card" onClick={() => onRun(query)}>
          <strong>{title}</strong>
          <code className="muted">{query}</code>
        </button>
      ))}
    </div>
  );
}

export function SqlPage({ run }: PageProps) {
  const { params } = usePlace();
  const client = useQueryClient();
  const schema = useAnswer<SqlSchema>(runSource(run.id, ["sql", "schema"]));
  const query = params.query ?? "";
  const [draft, setDraft] = useDraft(query);
  const editor = useRef<HTMLTextAreaElement>(null);

  function execute(text: string) {
    setDraft(text);
    setParams({ ...NO_TABLE_PARAMS, query: text.trim() }, { undoable: true });
    if (text.trim() === query)
      void client.refetchQueries({ type: "active", predicate: ({ state }) => state.status === "error" });
  }

  function insert(text: string) {
    const field = editor.current!;
    field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
    field.focus();
    setDraft(field.value);
  }

  const examples = schema.data?.examples ?? [];
  return (
    <div className="sql">
      <div className="sql-main">
        <textarea
          ref={editor}
          aria-label="Query"
          placeholder="SELECT name, calls, time_ns FROM kernels LIMIT 10"
          spellCheck={false}
          value={draft}
          onChange={(event) => setDraft(event.target.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) execute(draft);
          }}
        />
        <div className="toolbar">
          <button className="button primary" disabled={!draft.trim()} onClick={() => execute(draft)}>
            <Play /> Run
          </button>
          <Menu label="Examples" face="Examples">
            {examples.map((example) => (
              <button key={example.title} className="menu-item" onClick={() => execute(example.query)}>
                {example.title}
              </button>
            ))}
          </Menu>
          <span className="spacer" />
          <span className="muted">
            SQLite, read-only. <kbd>Ctrl Enter</kbd> runs.
          </span>
        </div>
        {query ? (
          <DataTable
            key={query}
            name="result"
            source={{ ...runSource(run.id, ["sql"], selectionOf(params)), body: query }}
          />
        ) : (
          <Examples examples={examples} onRun={execute} />
        )}
      </div>
      {schema.data ? (
        <SchemaBrowser tables={schema.data.tables} onInsert={insert} onRun={execute} />
      ) : (
        <Pending query={schema} />
      )}
    </div>
  );
}
