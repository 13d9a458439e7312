import { useEffect, useMemo, useRef, useState, type MouseEvent } from "react";
import { withQuery } from "../../core/api/client";
import { useRecords } from "../../core/api/records";
import { Picture, useTip, type PictureProps } from "../../widgets/pictures/Picture";
import { go, setParams, usePlace } from "../../core/state/navigation";
import { pageOf } from "../../core/state/place";
import { useInk } from "../../core/state/theme";
import { freshPen, writeWithin } from "../../widgets/ui/canvas";
import { Segmented } from "../../widgets/ui/controls";
import { useSize } from "../../widgets/ui/hooks";
import { addressScale, blockColor, blockTip, hex, type Block } from "./blocks";

const [HEIGHT, FOOT] = [320, 18];

interface Operation {
  rank: number;
  id: number;
  name: string;
}

/** Every buffer of one space, with operations across and addresses up. */
export function BuffersPicture({ source }: PictureProps) {
  const place = usePlace();
  // A search narrows the tables, and only marks the picture.
  const whole = withQuery(source, { "opt.search": undefined });
  const searching = Boolean(place.params["opt.search"]);
  const all = useRecords<Block>(whole, "buffers");
  const operations = useRecords<Operation>(whole, "operations");
  const foundOperations = useRecords<Operation>(source, "operations", searching);
  const foundTensors = useRecords<{ rank: number; tensor: number }>(source, "mapped_tensors", searching);
  // The rank with the highest peak comes first.
  const rank = operations?.[0]?.rank;
  const hasOtherRanks = operations?.at(-1)?.rank !== rank;
  const [box, canvas] = [useRef<HTMLDivElement>(null), useRef<HTMLCanvasElement>(null)];
  const { width } = useSize(box);
  const ink = useInk();
  const { show, tip } = useTip();
  const [hovered, setHovered] = useState<Block>();
  const spaces = [...new Set(all?.map((block) => block.space))].sort();
  const space = place.params.space ?? (spaces.includes("L1") ? "L1" : spaces[0]) ?? "";

  const { own, boxes, scale } = useMemo(() => {
    const own = operations?.filter((operation) => operation.rank === rank) ?? [];
    const device = all?.find((block) => block.rank === rank)?.device;
    const columns = new Map(own.map(({ id }, index) => [id, index]));
    const blocks = (all ?? []).filter(
      (block) =>
        block.rank === rank &&
        block.device === device &&
        block.space === space &&
        block.address !== null &&
        block.role !== "view",
    );
    const scale = addressScale(blocks, blocks[0]?.address ?? 0, 0, true);
    const edge = (id: number | null, offset: number) =>
      (((columns.get(id ?? NaN) ?? own.length - offset) + offset) * width) / own.length;
    const boxes = blocks.map((block) => ({
      block,
      left: edge(block.allocated_in, 0),
      stale: edge(block.stale_from, 0),
      right: edge(block.freed_in, 1),
      top: (1 - scale.at(block.address! + block.bytes)) * HEIGHT,
      bottom: (1 - scale.at(block.address!)) * HEIGHT,
    }));
    return { own, boxes, scale };
  }, [all, operations, rank, space, width]);

  const marked = useMemo(() => {
    if (!searching) return undefined;
    const tensors = new Set(foundTensors?.filter((one) => one.rank === rank).map((one) => one.tensor));
    const makers = new Set(foundOperations?.filter((one) => one.rank === rank).map((one) => one.id));
    const blocks = boxes.map(({ block }) => block);
    return new Set(blocks.filter((block) => tensors.has(block.tensor ?? NaN) || makers.has(block.allocated_in)));
  }, [searching, foundTensors, foundOperations, boxes, rank]);

  useEffect(() => {
    if (width === 0) return;
    const pen = freshPen(canvas.current!, width, HEIGHT + FOOT, ink.font);
    pen.globalAlpha = 1;
    pen.fillStyle = ink.muted;
    const every = Math.ceil((110 * own.length) / width);
    own.forEach(({ id, name }, at) => {
      const pitch = width / own.length;
      if (at % every === 0)
        writeWithin(
          pen,
          `${id} ${name}`,
          at * pitch - 4,
          HEIGHT + FOOT / 2 + 1,
          Math.min(every * pitch, width - at * pitch),
        );
    });
    for (const { block, left, stale, right, top, bottom } of boxes) {
      pen.globalAlpha = (hovered ? hovered === block : (marked?.has(block) ?? true)) ? 0.85 : 0.25;
      pen.fillStyle = blockColor(block);
      pen.fillRect(left, top, Math.max(right - left - 1, 1), Math.max(bottom - top, 1));
      pen.fillStyle = "#d9434f";
      if (stale < right) pen.fillRect(stale, top, right - stale - 1, Math.max(bottom - top, 1));
    }
  }, [boxes, canvas, hovered, marked, width, own, ink]);

  const operationAt = (event: MouseEvent) => own[Math.floor((event.nativeEvent.offsetX / width) * own.length)];
  function point(event: MouseEvent) {
    const { offsetX: x, offsetY: y } = event.nativeEvent;
    const hit = boxes.find(({ left, right, top, bottom }) => left <= x && x < right && top - 1 <= y && y <= bottom + 1);
    const operation = operationAt(event);
    setHovered(hit?.block);
    show(event, operation && [["Operation", `${operation.id} ${operation.name}`], ...(hit ? blockTip(hit.block) : [])]);
  }
  const choices = spaces.map((value) => ({ value, label: value }));
  return (
    <Picture
      title={`Buffers across the model${hasOtherRanks ? `, on rank ${rank}` : ""}`}
      tools={
        <Segmented label="Space" value={space} choices={choices} onChange={(next) => setParams({ space: next })} />
      }
    >
      <div ref={box}>
        <canvas
          ref={canvas}
          style={{ width, height: HEIGHT + FOOT }}
          aria-label={`${boxes.length} buffers in ${space}${marked ? `, ${marked.size} found` : ""}`}
          onMouseMove={point}
          onMouseLeave={(event) => [setHovered(undefined), show(event, undefined)]}
          onClick={(event) =>
            go(
              pageOf(place, "operation", {
                ...(hasOtherRanks && { rank: `${rank}` }),
                "opt.id": operationAt(event)?.id.toString(),
              }),
            )
          }
        />
      </div>
      <p className="muted">
        Operations run to the right, and addresses upwards from {hex(scale.first)} to {hex(scale.end)}, with unused
        stretches shortened. Orange is a circular buffer, purple an intermediate, and red a tensor past its last use.
        Click to open an operation.
      </p>
      {tip}
    </Picture>
  );
}
