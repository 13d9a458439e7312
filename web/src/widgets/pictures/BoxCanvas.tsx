import { useEffect, useMemo, useRef, type MouseEvent } from "react";
import { useInk, type Ink } from "../../core/state/theme";
import { freshPen, type Pen } from "../ui/canvas";
import { useSize } from "../ui/hooks";
import { useTip, type TipItems } from "./Picture";

/** A picture as it is at one width. Later boxes lie on top. */
export interface Arrangement<Cell> {
  height: number;
  boxes: { cell: Cell; x: number; y: number; wide: number; tall: number }[];
  draw: (pen: Pen, ink: Ink) => void;
}

interface BoxCanvasProps<Cell> {
  label: string;
  /** The picture is drawn again whenever this changes. */
  arrange: (width: number) => Arrangement<Cell>;
  describe: (cell: Cell) => TipItems;
  onPick: (cell: Cell) => void;
}

/** A canvas as wide as its card, whose boxes can be pointed at and clicked. */
export function BoxCanvas<Cell>({ label, arrange, describe, onPick }: BoxCanvasProps<Cell>) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width } = useSize(frame);
  const ink = useInk();
  const { show, tip } = useTip();
  const { height, boxes, draw } = useMemo(() => arrange(width), [arrange, width]);
  useEffect(() => {
    if (width > 0) draw(freshPen(canvas.current!, width, height, ink.font), ink);
  }, [draw, ink, width, height]);
  const cellAt = ({ nativeEvent: { offsetX, offsetY } }: MouseEvent) =>
    boxes.findLast(({ x, y, wide, tall }) => x <= offsetX && offsetX <= x + wide && y <= offsetY && offsetY <= y + tall)
      ?.cell;
  function hover(event: MouseEvent) {
    const cell = cellAt(event);
    show(event, cell && describe(cell));
  }
  function pick(event: MouseEvent) {
    const cell = cellAt(event);
    if (cell) onPick(cell);
  }
  return (
    <div ref={frame} style={{ overflow: "hidden" }}>
      <canvas
        ref={canvas}
        role="img"
        aria-label={label}
        style={{ height, cursor: tip && "pointer" }}
        onMouseMove={hover}
        onMouseLeave={(event) => show(event, undefined)}
        onClick={pick}
      />
      {tip}
    </div>
  );
}
