import { ArrowLeftRight } from "lucide-react";
import { useRuns, useViews } from "../../core/api/queries";
import type { View, ViewOption } from "../../core/api/types";
import { titleOf } from "../../core/format/units";
import { inOwnWords } from "../../core/format/wording";
import { go, setParams, usePlace } from "../../core/state/navigation";
import { listOf } from "../../core/state/place";
import { IconButton, Segmented, TextField } from "../../widgets/ui/controls";
import { EXTRAS } from "./pictures";

function OptionControl({ option }: { option: ViewOption }) {
  const key = `opt.${option.name}`;
  const value = usePlace().params[key] ?? "";
  const fallback = option.default ?? "";
  const set = (next: string) => setParams({ [key]: next === fallback ? undefined : next }, { undoable: true });
  const label = titleOf(option.name);
  const help = inOwnWords(option.help, useViews());
  // Help such as "REGEX: these take no time" begins with the form of the value.
  const form = /^([A-Z.=]+): /.exec(option.help)?.[1]?.toLowerCase() ?? "";
  const choices = (option.choices ?? []).map((choice) => ({ value: choice, label: choice }));
  if (!fallback) choices.unshift({ value: "", label: "Default" });
  if (option.type === "flag") {
    return (
      <label className="button" title={help}>
        <input
          type="checkbox"
          checked={value === "true"}
          onChange={({ target }) => set(target.checked ? "true" : "")}
        />
        {label}
      </label>
    );
  }
  if (option.type === "choice" && choices.length <= 5) {
    return (
      <div className="control" title={help}>
        <span>{label}</span>
        <Segmented label={label} value={value || fallback} choices={choices} onChange={set} />
      </div>
    );
  }
  return (
    <label className="control" title={help}>
      <span>{label}</span>
      {option.choices ? (
        <select className="field" value={value || fallback} onChange={({ target }) => set(target.value)}>
          {choices.map((choice) => (
            <option key={choice.value} value={choice.value}>
              {choice.label}
            </option>
          ))}
        </select>
      ) : (
        <TextField
          size={Math.max(option.type === "text" ? 14 : 6, form.length + 4)}
          placeholder={fallback || form}
          value={value}
          onCommit={set}
        />
      )}
    </label>
  );
}

/** Picks an open run for each of the view's inputs. The first is the run that the page belongs to. */
function InputControls({ view }: { view: View }) {
  const place = usePlace();
  const runs = useRuns().data?.runs ?? [];
  const chosen = [place.run!, ...listOf(place.params.with)];
  const choose = ([run, ...others]: string[]) =>
    go({ ...place, run: run!, params: { ...place.params, with: others.filter(Boolean).join(",") } });
  const inputs = [...view.inputs];
  // The last run is the one that is compared with the first, however many lie between.
  while (view.repeats_last_input && inputs.length < chosen.length) inputs.splice(-1, 0, "between");
  if (view.repeats_last_input && inputs.length === chosen.length && chosen.length < runs.length)
    inputs.push("add a later run");
  return (
    <>
      {inputs.map((input, index) => (
        <label key={index} className="control">
          <span>{titleOf(input)}</span>
          <select
            className="field"
            value={chosen[index] ?? ""}
            onChange={({ target }) => choose(Object.assign([...chosen], { [index]: target.value }))}
          >
            {index > 0 && <option value="">{index < view.required_inputs ? "Choose a run…" : "None"}</option>}
            {runs.map((run) => (
              <option key={run.id} value={run.id}>
                {run.name}
              </option>
            ))}
          </select>
        </label>
      ))}
      {chosen.length === 2 && (
        <IconButton icon={ArrowLeftRight} label="Swap the runs" onClick={() => choose([...chosen].reverse())} />
      )}
    </>
  );
}

export function ViewControls({ view }: { view: View }) {
  // A gate only sets the exit status, which a page does not have.
  const options = view.options.filter(({ name }) => name !== "fail-if" && !EXTRAS[view.name]?.steers?.includes(name));
  if (view.inputs.length < 2 && options.length === 0) return null;
  return (
    <div className="view-controls">
      {view.inputs.length > 1 && <InputControls view={view} />}
      {options.map((option) => (
        <OptionControl key={option.name} option={option} />
      ))}
    </div>
  );
}
