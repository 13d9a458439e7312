import { CircleAlert, CircleOff, LoaderCircle, type LucideIcon } from "lucide-react";
import { Component, type ReactNode } from "react";
import { useRuns } from "../../core/api/queries";
import type { Availability } from "../../core/api/types";
import { formatNumber } from "../../core/format/units";
import { usePlace } from "../../core/state/navigation";
import { Prose } from "./Prose";

interface NoticeProps {
  icon: LucideIcon;
  title: string;
  role?: string;
  children?: ReactNode;
}

export function Notice({ icon: Icon, title, role, children }: NoticeProps) {
  return (
    <div className="notice" role={role}>
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Transferred({ done, total }: { done: number; total: number }) {
  return (
    <>
      <progress value={done} max={total} />
      <span className="figure muted">
        {formatNumber(done, "bytes")} of {formatNumber(total, "bytes")}
      </span>
    </>
  );
}

/** Shows how far the server has read, whenever the wait is for a file. */
export function Loading() {
  const { run: id } = usePlace();
  const run = useRuns({ watch: true }).data?.runs.find((candidate) => candidate.id === id);
  return (
    <div className="notice" role="status" aria-label="Loading">
      {run?.progress?.total ? (
        <>
          <h2>Reading {run.name}</h2>
          <Transferred {...run.progress} />
        </>
      ) : (
        <span>
          <LoaderCircle className="spinner" />
        </span>
      )}
    </div>
  );
}

export function Failure({
  error,
  title = "That did not work",
  retry,
}: {
  error: Error;
  title?: string;
  retry?: () => void;
}) {
  return (
    <Notice icon={CircleAlert} title={title} role="alert">
      <p>
        <Prose text={error.message} />
      </p>
      {retry && (
        <button className="button" onClick={retry}>
          Try again
        </button>
      )}
    </Notice>
  );
}

/** What stands in for an answer that has not come. */
export function Pending({ query, title }: { query: { error: Error | null; refetch: () => unknown }; title?: string }) {
  return query.error ? <Failure error={query.error} title={title} retry={() => void query.refetch()} /> : <Loading />;
}

export function Unavailable({ title, availability }: { title: string; availability: Availability }) {
  return (
    <Notice icon={CircleOff} title={`${title} needs data that this run lacks`}>
      <p>
        <Prose text={availability.reason ?? ""} />
      </p>
      {availability.hint && (
        <p className="card how-to-record">
          <strong>How to record it</strong>
          <span>
            <Prose text={availability.hint} />
          </span>
        </p>
      )}
    </Notice>
  );
}

/** Keeps a fault in one part of a page from blanking the rest. */
export class Contained extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    const { error } = this.state;
    if (!error) return this.props.children;
    return <Failure error={error} title="This could not be drawn" retry={() => this.setState({ error: undefined })} />;
  }
}
