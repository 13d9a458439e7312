import { useEffect, useRef, useState, type MouseEvent, type PointerEvent } from "react";
import { formatNumber } from "../../core/format/units";
import { heatColor } from "../../widgets/pictures/Picture";
import { clamp, freshPen, writeWithin, type Pen } from "../../widgets/ui/canvas";
import { followDrag, useSize } from "../../widgets/ui/hooks";
import { BOX, type Point } from "./layout";
import { isScope, type Box, type Diagram } from "./model";

const HEIGHT = 560;
const ROLE_COLORS: Record<string, string> = { compute: "#b9d0fa", cpu: "#f6bd7c", delegate: "#d9bdf2" };

/** The point of the diagram at the middle of the canvas. */
interface Camera extends Point {
  zoom: number;
}

interface Props {
  diagram: Diagram;
  points: Point[];
  chosen: number;
  /** Changes when the whole diagram is to be brought into view. */
  fits: number;
  onChoose: (box: Box | undefined) => void;
  onOpen: (box: Box) => void;
}

function draw(pen: Pen, { diagram, points, chosen }: Props, camera: Camera, width: number, ink: string) {
  const [reachX, reachY] = [width / 2 / camera.zoom + BOX.width, HEIGHT / 2 / camera.zoom + BOX.height];
  pen.translate(width / 2 - camera.x * camera.zoom, HEIGHT / 2 - camera.y * camera.zoom);
  pen.scale(camera.zoom, camera.zoom);
  for (const marked of [false, true]) {
    pen.beginPath();
    for (const [from, to] of diagram.arrows) {
      const [a, b] = [points[from]!, points[to]!];
      const unseen = Math.min(a.y, b.y) > camera.y + reachY || Math.max(a.y, b.y) < camera.y - reachY;
      if (unseen || marked !== (from === chosen || to === chosen)) continue;
      const [top, bottom] = [a.y + BOX.height / 2, b.y - BOX.height / 2];
      // An arrow that skips layers goes round the boxes between.
      const swing = b.y - a.y === BOX.pitchY ? 0 : BOX.width;
      pen.moveTo(a.x, top);
      pen.bezierCurveTo(a.x + swing, top + 22, b.x + swing, bottom - 22, b.x, bottom);
    }
    pen.strokeStyle = marked ? ink : "#8a93a599";
    pen.lineWidth = (marked ? 2 : 1) / Math.min(camera.zoom, 1);
    pen.stroke();
  }
  const highest = diagram.boxes.reduce((most, box) => Math.max(most, box.share ?? 0), 0);
  const least = 2 / camera.zoom;
  diagram.boxes.forEach((box, index) => {
    const { x, y } = points[index]!;
    if (Math.abs(x - camera.x) > reachX || Math.abs(y - camera.y) > reachY) return;
    const [left, top] = [x - BOX.width / 2, y - BOX.height / 2];
    const byRole = (!highest && !isScope(box) && ROLE_COLORS[box.members[0]!.role]) || "#d8dde6";
    pen.fillStyle = box.share === null ? byRole : heatColor(box.share / highest, { underText: true });
    pen.fillRect(left, top, Math.max(BOX.width, least), Math.max(BOX.height, least));
    if (highest && box.members.some(({ role }) => role === "cpu")) {
      pen.fillStyle = "#c2570c";
      pen.fillRect(left, top, Math.max(5, least), BOX.height);
    }
    if (index === chosen || isScope(box)) pen.strokeRect(left, top, BOX.width, BOX.height);
    if (camera.zoom < 0.4) return;
    pen.fillStyle = "#10141c";
    const share = box.share === null ? "" : `  ${formatNumber(box.share, "percent")}`;
    writeWithin(pen, box.title + share, left + 8, y - 8, BOX.width - 16);
    pen.fillStyle = "#10141cb0";
    writeWithin(
      pen,
      box.subtitle.length > 24 ? `…${box.subtitle.slice(-23)}` : box.subtitle,
      left + 8,
      y + 9,
      BOX.width - 16,
    );
  });
}

function wholeView(points: Point[], width: number): Camera {
  const ends = (axis: "x" | "y") =>
    points.reduce(([low, high], point) => [Math.min(low!, point[axis]), Math.max(high!, point[axis])], [0, 0]);
  const [[left = 0, right = 0], [top = 0, bottom = 0]] = [ends("x"), ends("y")];
  const zoom = Math.min(1, width / (right - left + BOX.pitchX), HEIGHT / (bottom - top + BOX.pitchY));
  return { x: (left + right) / 2, y: (top + bottom) / 2, zoom };
}

export function GraphCanvas(props: Props) {
  const { diagram, points, chosen, fits, onChoose, onOpen } = props;
  const [frame, canvas] = [useRef<HTMLDivElement>(null), useRef<HTMLCanvasElement>(null)];
  const { width } = useSize(frame);
  const [camera, setCamera] = useState<Camera>({ x: 0, y: 0, zoom: 1 });
  const dragged = useRef(false);

  // A long graph opens legibly at its top. A chosen box comes into view unless it is there.
  useEffect(() => {
    const whole = wholeView(points, width || 1);
    setCamera(whole.zoom > 0.55 ? whole : { x: 0, y: HEIGHT / 2 / 0.8 - BOX.height, zoom: 0.8 });
  }, [points, width]);
  useEffect(() => {
    if (fits > 0) setCamera(wholeView(points, width));
    // eslint-disable-next-line react-hooks/exhaustive-deps -- Only a press of the button fits.
  }, [fits]);
  useEffect(() => {
    const point = points[chosen];
    const shows = ({ x, y, zoom }: Camera) =>
      zoom > 0.4 && Math.abs(point!.x - x) * zoom < width / 2 && Math.abs(point!.y - y) * zoom < HEIGHT / 2;
    if (point) setCamera((now) => (shows(now) ? now : { ...point, zoom: 0.9 }));
  }, [chosen, points, width]);
  useEffect(() => {
    const { color, fontFamily } = getComputedStyle(canvas.current!);
    draw(freshPen(canvas.current!, width, HEIGHT, fontFamily), props, camera, width, color);
  });
  useEffect(() => {
    const element = canvas.current!;
    function zoomAt(event: WheelEvent) {
      event.preventDefault();
      setCamera(({ x, y, zoom }) => {
        const next = clamp(zoom * Math.exp(-event.deltaY / 400), 0.0005, 3);
        const shift = 1 / zoom - 1 / next;
        return { x: x + (event.offsetX - width / 2) * shift, y: y + (event.offsetY - HEIGHT / 2) * shift, zoom: next };
      });
    }
    element.addEventListener("wheel", zoomAt, { passive: false });
    return () => element.removeEventListener("wheel", zoomAt);
  }, [canvas, width]);

  function pan({ clientX, clientY }: PointerEvent) {
    dragged.current = false;
    followDrag((move) => {
      dragged.current ||= Math.hypot(move.clientX - clientX, move.clientY - clientY) > 3;
      setCamera({
        ...camera,
        x: camera.x - (move.clientX - clientX) / camera.zoom,
        y: camera.y - (move.clientY - clientY) / camera.zoom,
      });
    });
  }
  function boxAt({ nativeEvent: { offsetX, offsetY } }: MouseEvent) {
    const [x, y] = [camera.x + (offsetX - width / 2) / camera.zoom, camera.y + (offsetY - HEIGHT / 2) / camera.zoom];
    return diagram.boxes[
      points.findIndex((point) => Math.abs(point.x - x) < BOX.width / 2 && Math.abs(point.y - y) < BOX.height / 2)
    ];
  }
  return (
    <div ref={frame} className="graph-frame">
      <canvas
        ref={canvas}
        style={{ width, height: HEIGHT }}
        aria-label={`Graph of ${diagram.boxes.length} boxes`}
        onPointerDown={pan}
        onClick={(event) => dragged.current || onChoose(boxAt(event))}
        onDoubleClick={(event) => [boxAt(event)].forEach((box) => box && isScope(box) && onOpen(box))}
      />
    </div>
  );
}
