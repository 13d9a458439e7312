import { useState, type MouseEvent, type ReactNode } from "react";
import type { Source } from "../../core/api/client";
import { Properties, Tooltip } from "../ui/controls";
import "./pictures.css";

/** What a view's own pictures are given: the request that yields its tables. */
export interface PictureProps {
  source: Source;
}

export function Picture({ title, tools, children }: { title: string; tools?: ReactNode; children: ReactNode }) {
  return (
    <section className="card picture" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export type TipItems = [string, ReactNode][];

/** `tipFor(items)` gives an element the handlers that show them; `tip` goes anywhere in the picture. */
export function useTip() {
  const [shown, setShown] = useState<{ x: number; y: number; items: TipItems }>();
  const show = (event: MouseEvent, items: TipItems | undefined) =>
    setShown(items && { x: event.clientX, y: event.clientY, items });
  return {
    show,
    tipFor: (items: TipItems) => ({
      onMouseMove: (event: MouseEvent) => show(event, items),
      onMouseLeave: () => setShown(undefined),
    }),
    tip: shown && (
      <Tooltip x={shown.x} y={shown.y}>
        <Properties items={shown.items} />
      </Tooltip>
    ),
  };
}

/** From calm to alarming, for a share between 0 and 1. */
export function heatColor(share: number, { underText = false } = {}): string {
  const level = Math.min(Math.max(share, 0), 1);
  return `hsl(${Math.round(215 - 215 * level)} 75% ${Math.round(66 - (underText ? 0 : 14) * level)}%)`;
}

export function HeatScale({ low, high }: { low: string; high: string }) {
  const stops = [0, 0.25, 0.5, 0.75, 1].map((share) => heatColor(share)).join(",");
  return (
    <span className="heat-scale muted">
      {low} <i style={{ background: `linear-gradient(to right,${stops})` }} /> {high}
    </span>
  );
}
