import { useMutation } from "@tanstack/react-query";
import { ChevronDown, Download, LoaderCircle } from "lucide-react";
import { useId, useRef, useState, type ReactNode } from "react";
import { download, withQuery, type Source } from "../../core/api/client";
import type { ViewOption } from "../../core/api/types";
import { OptionsDialog } from "./OptionsDialog";

interface MenuProps {
  label: string;
  face: ReactNode;
  className?: string;
  children: ReactNode;
}

/** A button and its popover. The browser closes it on Escape or a click outside; a chosen link or button does too. */
export function Menu({ label, face, className = "button", children }: MenuProps) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const [open, setOpen] = useState(false);
  function place({ style }: HTMLElement) {
    const { left, right, top, bottom } = button.current!.getBoundingClientRect();
    const { innerWidth, innerHeight } = window;
    const [leftwards, upwards] = [left + 300 > innerWidth, bottom + 200 > innerHeight];
    style.left = leftwards ? "" : `${left}px`;
    style.right = leftwards ? `${innerWidth - right}px` : "";
    style.top = upwards ? "" : `${bottom + 4}px`;
    style.bottom = upwards ? `${innerHeight - top + 4}px` : "";
    style.maxHeight = `${Math.min(460, (upwards ? top : innerHeight - bottom) - 16)}px`;
  }
  return (
    <>
      <button ref={button} className={className} popoverTarget={id} aria-label={label}>
        {face}
        <ChevronDown className="muted" />
      </button>
      <div
        id={id}
        popover="auto"
        className="menu"
        onBeforeToggle={(event) => {
          place(event.currentTarget);
          setOpen(event.newState === "open");
        }}
        onClick={(event) => {
          if ((event.target as Element).closest("a, button:not([type=submit])")) event.currentTarget.hidePopover();
        }}
      >
        {open && children}
      </div>
    </>
  );
}

export function CheckItem({
  checked,
  onChange,
  children,
}: {
  checked: boolean;
  onChange: () => void;
  children: ReactNode;
}) {
  return (
    <label className="menu-item">
      <input type="checkbox" checked={checked} onChange={onChange} />
      {children}
    </label>
  );
}

export interface DownloadChoice {
  label: string;
  source: Source;
  fileName: string;
  /** What to ask before the file is made. */
  options?: ViewOption[];
}

export function DownloadMenu({ label, choices }: { label: string; choices: DownloadChoice[] }) {
  const saving = useMutation({ mutationFn: ({ source, fileName }: DownloadChoice) => download(source, fileName) });
  const [asking, setAsking] = useState<DownloadChoice>();
  const icon = saving.isPending ? <LoaderCircle className="spinner" /> : <Download />;
  return (
    <>
      {saving.error && (
        <span role="alert" className="danger">
          {saving.error.message}
        </span>
      )}
      <Menu
        label={label}
        face={
          <>
            {icon}
            {label}
          </>
        }
      >
        {choices.map((choice) => (
          <button
            key={choice.label}
            className="menu-item"
            onClick={() => (choice.options?.length ? setAsking(choice) : saving.mutate(choice))}
          >
            {choice.label}
            {choice.options?.length ? "…" : ""}
          </button>
        ))}
      </Menu>
      {asking?.options && (
        <OptionsDialog
          title={asking.label}
          options={asking.options}
          onClose={() => setAsking(undefined)}
          onSubmit={(query) => saving.mutate({ ...asking, source: withQuery(asking.source, query) })}
        />
      )}
    </>
  );
}
