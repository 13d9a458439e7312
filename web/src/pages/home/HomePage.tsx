import { useMutation, useQueryClient } from "@tanstack/react-query";
import { FileUp, FolderOpen, FolderUp, LoaderCircle, Trash2, Upload, X } from "lucide-react";
import { useEffect, useRef, useState, type ReactNode } from "react";
import { request } from "../../core/api/client";
import { RUNS, runSource, useAnswer } from "../../core/api/queries";
import type { Run } from "../../core/api/types";
import type { PickedFile } from "../../core/api/upload";
import { formatNumber } from "../../core/format/units";
import { Brand, HelpButton, ThemeButton } from "../shell/Corner";
import { go } from "../../core/state/navigation";
import { FIRST_PAGE, hashOf } from "../../core/state/place";
import { IconButton } from "../../widgets/ui/controls";
import { chosenFiles } from "./files";
import "./home.css";
import { Remote } from "./Remote";

type OnFiles = (files: PickedFile[]) => void;

const WHEN = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

function FileButton({ folder, onFiles, children }: { folder?: boolean; onFiles: OnFiles; children: ReactNode }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button className={folder ? "button" : "button primary"} onClick={() => input.current?.click()}>
        {children}
      </button>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        {...(folder && { webkitdirectory: "" })}
        onChange={({ target }) => {
          onFiles(chosenFiles(target.files));
          target.value = "";
        }}
      />
    </>
  );
}

function useOpening() {
  const client = useQueryClient();
  return useMutation({
    mutationFn: (path: string) => request<Run>({ ...RUNS, body: JSON.stringify({ path }) }),
    async onSuccess(run) {
      await client.invalidateQueries({ queryKey: [RUNS] });
      go({ run: run.id, page: FIRST_PAGE, params: {} });
    },
  });
}

function Examples() {
  const examples = useAnswer<{ examples: { title: string; path: string }[] }>({ path: "examples" }).data?.examples;
  const opening = useOpening();
  if (!examples?.length) return null;
  return (
    <section aria-label="Examples">
      <h2 className="caption">Examples</h2>
      <div className="example-runs">
        {examples.map(({ title, path }) => (
          <button key={path} className="button" onClick={() => opening.mutate(path)}>
            {title}
          </button>
        ))}
      </div>
    </section>
  );
}

function PathForm() {
  const [path, setPath] = useState("");
  const opening = useOpening();
  return (
    <form className="path-form" action={() => opening.mutate(path.trim())}>
      <label className="muted" htmlFor="path">
        Or open a path on the machine that runs opscope, without copying it
      </label>
      <div className="row">
        <input
          id="path"
          className="field spacer"
          placeholder="/data/traces/run-42"
          spellCheck={false}
          required
          value={path}
          onChange={(event) => setPath(event.target.value)}
        />
        <button className="button" disabled={opening.isPending}>
          Open
        </button>
      </div>
      {opening.error && (
        <p role="alert" className="danger">
          {opening.error.message}
        </p>
      )}
    </form>
  );
}

function RunItem({ run }: { run: Run }) {
  const client = useQueryClient();
  const [confirming, setConfirming] = useState(false);
  const removal = useMutation({
    mutationFn: () => request(runSource(run.id), { method: "DELETE" }),
    // The same path opened again has the same id, and its files may have changed by then.
    onSuccess: () => {
      client.removeQueries({ type: "inactive" });
      return client.invalidateQueries({ queryKey: [RUNS] });
    },
  });
  const problem = removal.error?.message ?? run.error;
  return (
    <li>
      {run.state === "loading" ? <LoaderCircle className="spinner" /> : run.uploaded ? <Upload /> : <FolderOpen />}
      <a href={hashOf({ run: run.id, page: FIRST_PAGE, params: {} })}>
        <strong className="clipped">{run.name}</strong>
        <span className={problem ? "danger" : "muted clipped"}>
          {problem ?? (run.uploaded_at_ms ? `Uploaded ${WHEN.format(run.uploaded_at_ms)}` : run.path)}
        </span>
      </a>
      {confirming ? (
        <>
          <button className="button danger" onClick={() => removal.mutate()}>
            Delete the uploaded copy
          </button>
          <button className="button" autoFocus onClick={() => setConfirming(false)}>
            Keep
          </button>
        </>
      ) : (
        <>
          {run.bytes !== null && <span className="figure">{formatNumber(run.bytes, "bytes")}</span>}
          {run.uploaded ? (
            <IconButton icon={Trash2} label={`Remove ${run.name}`} onClick={() => setConfirming(true)} />
          ) : (
            <IconButton icon={X} label={`Close ${run.name}`} onClick={() => removal.mutate()} />
          )}
        </>
      )}
    </li>
  );
}

export function HomePage({ runs, version, onFiles }: { runs: Run[]; version: string; onFiles: OnFiles }) {
  useEffect(() => {
    document.title = "opscope";
  }, []);
  return (
    <>
      <header className="top-bar">
        <Brand />
        <span className="muted spacer">{version}</span>
        <ThemeButton />
        <HelpButton />
      </header>
      <main className="home">
        <div>
          <h1>Open a run</h1>
          <p className="muted">See why a model is slow, out of memory or numerically wrong.</p>
        </div>
        <section className="drop-zone">
          <Upload />
          <h2>Drop a profile, a folder or an archive here</h2>
          <p className="muted">
            Formats are recognised by content, compressed or not. Uploads are kept until you remove them.
          </p>
          <div className="row">
            <FileButton onFiles={onFiles}>
              <FileUp /> Choose files
            </FileButton>
            <FileButton folder onFiles={onFiles}>
              <FolderUp /> Choose a folder
            </FileButton>
          </div>
        </section>
        <PathForm />
        {runs.length > 0 && (
          <section>
            <h2 className="caption">Runs</h2>
            <ul className="card runs" aria-label="Runs">
              {runs.map((run) => (
                <RunItem key={run.id} run={run} />
              ))}
            </ul>
          </section>
        )}
        <Examples />
        <Remote />
      </main>
    </>
  );
}
