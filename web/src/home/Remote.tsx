import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Server, Trash2 } from "lucide-react";
import { useState, type FormEvent } from "react";
import { below, request, type Source } from "../api/client";
import { answerOptions, RUNS, useAnswer } from "../api/queries";
import type { Run } from "../api/types";
import { formatNumber } from "../format/units";
import { go } from "../state/navigation";
import { FIRST_PAGE } from "../state/place";
import { IconButton } from "../ui/controls";
import { Pending, Transferred } from "../ui/notices";

const CONNECTIONS: Source = { path: "connections" };

interface RemoteRun {
  name: string;
  modified: number;
  bytes: number;
  state: string;
}

function RemoteRuns({ connection }: { connection: string }) {
  const client = useQueryClient();
  const listing = useQuery({
    ...answerOptions<{ runs: RemoteRun[] }>(below(CONNECTIONS, connection, "runs")),
    gcTime: 0,
  });
  const sync = useMutation({
    mutationFn: (run: string) =>
      request<Run>({ ...below(CONNECTIONS, connection, "sync"), body: JSON.stringify({ run }) }),
    onSuccess: async ({ id }) => {
      client.removeQueries({ type: "inactive" });
      await client.invalidateQueries({ queryKey: [RUNS] });
      go({ run: id, page: FIRST_PAGE, params: {} });
    },
    onError: () => listing.refetch(),
  });
  const progress = useQuery({
    ...answerOptions<{ done: number; total: number }>({ path: "sync" }),
    enabled: sync.isPending,
    refetchInterval: 300,
  });
  if (!listing.data) return <Pending query={listing} title="The machine could not be reached" />;
  return (
    <>
      <ul className="card runs" aria-label="Remote runs">
        {listing.data.runs.length === 0 && <li className="muted">There are no files at this path.</li>}
        {listing.data.runs.map(({ name, modified, bytes, state }) => (
          <li key={name}>
            <strong className="clipped spacer">{name}</strong>
            <span className="muted">{new Date(modified * 1000).toLocaleString()}</span>
            <span className="figure">{formatNumber(bytes, "bytes")}</span>
            <span className="chip">{state}</span>
            <button className="button" disabled={sync.isPending} onClick={() => sync.mutate(name)}>
              {state === "up to date" ? "Open" : "Fetch and open"}
            </button>
          </li>
        ))}
      </ul>
      {sync.isPending && progress.data && <Transferred {...progress.data} />}
      {sync.error && <p className="danger">{sync.error.message}</p>}
    </>
  );
}

export function Remote() {
  const client = useQueryClient();
  const connections = useAnswer<{ connections: { name: string; place: string }[] }>(CONNECTIONS);
  const [open, setOpen] = useState<string>();
  const change = useMutation({
    mutationFn: (source: Source) => request(source, source.body ? {} : { method: "DELETE" }),
    onSuccess: () => client.invalidateQueries({ queryKey: [CONNECTIONS] }),
  });
  function save(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
    change.mutate({ ...CONNECTIONS, body: JSON.stringify(fields) }, { onSuccess: () => setOpen(fields.name) });
  }
  const saved = connections.data?.connections ?? [];
  const problem = change.error ?? connections.error;
  return (
    <section className="remote">
      <h2 className="caption">Other machines, over SSH</h2>
      {saved.length > 0 && (
        <ul className="card runs" aria-label="Connections">
          {saved.map(({ name, place }) => (
            <li key={name}>
              <Server />
              <strong>{name}</strong>
              <span className="muted clipped spacer">{place}</span>
              <button className="button" onClick={() => setOpen(open === name ? undefined : name)}>
                {open === name ? "Hide runs" : "List runs"}
              </button>
              <IconButton
                icon={Trash2}
                label={`Forget ${name}`}
                onClick={() => change.mutate(below(CONNECTIONS, name))}
              />
            </li>
          ))}
        </ul>
      )}
      {saved.some(({ name }) => name === open) && <RemoteRuns key={open} connection={open!} />}
      <form className="row" onSubmit={save}>
        <input
          className="field"
          name="name"
          size={10}
          placeholder="Name"
          aria-label="Name of the connection"
          required
        />
        <input
          className="field spacer"
          name="place"
          placeholder="user@host:path"
          aria-label="Host and folder"
          required
        />
        <input className="field" name="port" size={4} placeholder="Port" aria-label="Port" pattern="[0-9]*" />
        <input className="field" name="identity_file" size={12} placeholder="Key file" aria-label="Key file" />
        <button className="button">Save</button>
      </form>
      {problem && <p className="danger">{problem.message}</p>}
    </section>
  );
}
