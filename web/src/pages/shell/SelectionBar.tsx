import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useState, type FormEvent, type ReactNode } from "react";
import { request } from "../../core/api/client";
import { RUNS, runSource } from "../../core/api/queries";
import type { Run, RunContents } from "../../core/api/types";
import { formatDuration, formatInstant, parseQuantity } from "../../core/format/units";
import { go, setSelection, usePlace } from "../../core/state/navigation";
import { intervalText, listOf, parseInterval, selectionOf, toggled, type Interval } from "../../core/state/place";
import { TextField } from "../../widgets/ui/controls";
import { CheckItem, Menu } from "../../widgets/ui/Menu";

const MOST_LISTED = 200;

function SelectionMenu({ label, value, children }: { label: string; value: string; children: ReactNode }) {
  const face = (
    <>
      <span className="muted">{label}</span>
      <span className="figure">{value || "All"}</span>
    </>
  );
  return (
    <Menu label={label} face={face} className={value ? "button active" : "button"}>
      {children}
    </Menu>
  );
}

function NumberPicker({
  label,
  param,
  numbers,
  children,
}: {
  label: string;
  param: string;
  numbers: number[];
  children?: ReactNode;
}) {
  const list = usePlace().params[param];
  const chosen = listOf(list);
  const [typed, setTyped] = useState("");
  const matching = numbers.map(String).filter((number) => number.startsWith(typed.trim()));
  return (
    <SelectionMenu
      label={label}
      value={chosen.length > 3 ? `${chosen.length} of ${numbers.length}` : chosen.join(", ")}
    >
      {numbers.length > 12 && (
        <div className="menu-form">
          <input
            className="field"
            placeholder={`Find a ${param}`}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </div>
      )}
      <button className="menu-item" onClick={() => setSelection({ [param]: undefined })}>
        All {param}s
      </button>
      <div className="picker-list">
        {matching.slice(0, MOST_LISTED).map((number) => (
          <CheckItem
            key={number}
            checked={chosen.includes(number)}
            onChange={() => setSelection({ [param]: toggled(list, number) })}
          >
            {label} {number}
          </CheckItem>
        ))}
        {matching.length > MOST_LISTED && <p className="menu-item muted">Type a number to find the rest.</p>}
      </div>
      {children}
    </SelectionMenu>
  );
}

function RangeForm({ range, duration }: { range: Interval | null; duration: number }) {
  const [problem, setProblem] = useState("");
  function apply(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [start, end] = ["start", "end"].map((name) => parseQuantity(String(form.get(name)), "ns"));
    if (start == null || end == null)
      return setProblem("Write each time with its unit and a decimal point, such as 12.5 ms.");
    if (start < 0 || start >= end) return setProblem("The start must be at least 0, and before the end.");
    if (start >= duration) return setProblem(`The run ends at ${formatDuration(duration)}.`);
    setSelection({ range: intervalText({ start, end }) });
    event.currentTarget.closest<HTMLElement>("[popover]")?.hidePopover();
  }
  return (
    <form className="menu-form" onSubmit={apply}>
      <div className="row">
        <label>
          From
          <input className="field" name="start" defaultValue={formatInstant(range?.start ?? 0)} />
        </label>
        <label>
          To
          <input className="field" name="end" defaultValue={formatInstant(range?.end ?? duration)} />
        </label>
      </div>
      <p className={problem ? "danger" : "muted"}>
        {problem || `Of ${formatDuration(duration)}. You can also select a range or an operator on the timeline.`}
      </p>
      <button type="submit" className="button primary">
        Apply to every page
      </button>
    </form>
  );
}

/** Opens the run's files as a run of its own, read in another way, and goes to the same page of that. */
function useReopening(run: RunContents, way: "recordings" | "clocks") {
  const client = useQueryClient();
  const { page } = usePlace();
  const opening = useMutation({
    mutationFn: (choice: string) => request<Run>({ ...runSource(run.id, [way, choice]), body: "" }),
    async onSuccess(opened) {
      await client.invalidateQueries({ queryKey: [RUNS] });
      go({ run: opened.id, page, params: {} });
    },
  });
  const failure = opening.error && (
    <span role="alert" className="danger">
      {opening.error.message}
    </span>
  );
  return { open: opening.mutate, failure };
}

function ClockField({ run }: { run: RunContents }) {
  const { open, failure } = useReopening(run, "clocks");
  return (
    <>
      <label className="row" title="Turns cycles into times">
        <span className="muted">Clock in MHz</span>
        <TextField
          size={6}
          value={run.clock_mhz === null ? "" : `${Number(run.clock_mhz.toFixed(2))}`}
          onCommit={(text) => text.trim() && open(text.trim())}
        />
      </label>
      {failure}
    </>
  );
}

/** Files that are several jobs show one at a time. */
function RecordingPicker({ run }: { run: RunContents }) {
  const { open, failure } = useReopening(run, "recordings");
  return (
    <>
      <SelectionMenu label="Recording" value={`${run.recording} of ${run.recordings.length}`}>
        {run.recordings.map(({ number, description }) => (
          <button key={number} className="menu-item" onClick={() => open(String(number))}>
            {number}: {description}
          </button>
        ))}
      </SelectionMenu>
      {failure}
    </>
  );
}

function StepMarkerField({ label }: { label: string }) {
  return (
    <label className="step-marker">
      {label}
      <TextField
        placeholder="Regular expression"
        value={usePlace().params["step-marker"] ?? ""}
        onCommit={(marker) => setSelection({ "step-marker": marker, step: undefined })}
      />
    </label>
  );
}

function rangeLabel({ start, end }: Interval): string {
  return [start, end].map((time) => formatInstant(time, (end - start) / 100, end)).join(" – ");
}

/** The ranks, steps and time that every page obeys. */
export function SelectionBar({ run }: { run: RunContents | undefined }) {
  const selection = selectionOf(usePlace().params);
  const ranks = [...new Set(run?.profiles.map((profile) => profile.rank))];
  const range = parseInterval(selection.range);
  const cleared = Object.fromEntries(Object.keys(selection).map((key) => [key, undefined]));
  return (
    <>
      {run && run.recordings.length > 1 && <RecordingPicker run={run} />}
      {ranks.length > 1 && <NumberPicker label="Rank" param="rank" numbers={ranks} />}
      {run?.timeline.available && (
        <>
          <NumberPicker label="Step" param="step" numbers={[...new Set(run.steps)]}>
            <hr />
            <div className="menu-form">
              <StepMarkerField
                label={`${run.steps.length ? "Or make" : "No steps here. Make"} steps of the annotations that match`}
              />
            </div>
          </NumberPicker>
          <SelectionMenu label="Range" value={range ? rangeLabel(range) : ""}>
            <button className="menu-item" onClick={() => setSelection({ range: undefined })}>
              The whole run
            </button>
            <hr />
            <RangeForm range={range} duration={run.duration_ns ?? 0} />
          </SelectionMenu>
        </>
      )}
      {run?.takes_clock && <ClockField run={run} />}
      {selection["step-marker"] && <StepMarkerField label="Steps" />}
      {Object.values(selection).some(Boolean) && (
        <button className="link" onClick={() => setSelection(cleared)}>
          Reset
        </button>
      )}
    </>
  );
}
