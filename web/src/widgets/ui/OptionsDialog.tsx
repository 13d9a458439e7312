import type { ViewOption } from "../../core/api/types";
import { titleOf } from "../../core/format/units";
import { Properties } from "./controls";

interface Props {
  title: string;
  options: ViewOption[];
  onSubmit: (query: Record<string, string>) => void;
  onClose: () => void;
}

function OptionField({ option }: { option: ViewOption }) {
  const common = { name: `file.${option.name}`, title: option.help, "aria-label": titleOf(option.name) };
  if (option.type === "flag") return <input {...common} type="checkbox" value="true" />;
  if (!option.choices) return <input {...common} className="field" placeholder={option.default ?? "Default"} />;
  return (
    <select {...common} className="field" defaultValue={option.default ?? undefined}>
      {option.choices.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  );
}

const open = (dialog: HTMLDialogElement | null) => dialog?.showModal();

/** Asks for the options of a file before it is downloaded. */
export function OptionsDialog({ title, options, onSubmit, onClose }: Props) {
  return (
    <dialog ref={open} aria-label={title} onClose={onClose}>
      <form
        method="dialog"
        className="options-form"
        onSubmit={({ currentTarget }) =>
          onSubmit(Object.fromEntries(new FormData(currentTarget)) as Record<string, string>)
        }
      >
        <h2>{title}</h2>
        <Properties
          items={options.map((option) => [titleOf(option.name), <OptionField key={option.name} option={option} />])}
        />
        <div className="row">
          <span className="spacer" />
          <button type="button" className="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" className="button primary">
            Save
          </button>
        </div>
      </form>
    </dialog>
  );
}
