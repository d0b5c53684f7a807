// Who sent how much to whom. One hue, from faint to full, so that no one need tell colours apart.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Route } from "../api/profile";
import { counted, formatCount, formatSize } from "../format";
import { type Theme, useTheme } from "../theme";
import { multiplesOf, roundStep } from "./axes";

interface MatrixProps {
  routes: Route[];
  ranksPerCell: number;
  measure: "bytes" | "messages";
}

const side = 300;
const margin = { left: 52, top: 40, right: 96 };
const width = margin.left + side + margin.right;
const height = margin.top + side + 4;

function cellsAcross({ routes, ranksPerCell }: MatrixProps): number {
  const last = routes.reduce((most, route) => Math.max(most, route.sender, route.receiver), 0);
  return Math.floor(last / ranksPerCell) + 1;
}

function paintAxes(canvas: CanvasRenderingContext2D, ranks: number): void {
  const place = (rank: number) => ((rank + 0.5) / ranks) * side;
  canvas.textAlign = "center";
  canvas.fillText("Receiving rank", margin.left + side / 2, 8);
  for (const rank of multiplesOf(Math.max(1, roundStep(ranks / 8)), 0, ranks - 1)) {
    canvas.fillText(String(rank), margin.left + place(rank), margin.top - 10);
    canvas.fillText(String(rank), margin.left - 18, margin.top + place(rank));
  }
  canvas.save();
  canvas.rotate(-Math.PI / 2);
  canvas.fillText("Sending rank", -margin.top - side / 2, 8);
  canvas.restore();
}

function paintMatrix(canvas: CanvasRenderingContext2D, props: MatrixProps, theme: Theme): void {
  const { routes, ranksPerCell, measure } = props;
  const cells = cellsAcross(props);
  const most = routes.reduce((largest, route) => Math.max(largest, route[measure]), 1);
  const size = side / cells;
  const drawn = size > 5 ? size - 1 : Math.max(size, 1);
  const shade = (share: number) => {
    canvas.globalAlpha = 0.15 + 0.85 * share;
  };
  canvas.fillStyle = theme.panel;
  canvas.fillRect(margin.left, margin.top, side, side);
  canvas.fillStyle = theme.accent;
  for (const route of routes) {
    shade(route[measure] / most);
    const [x, y] = [route.receiver, route.sender].map(
      (rank) => Math.floor(rank / ranksPerCell) * size,
    );
    canvas.fillRect(margin.left + (x ?? 0), margin.top + (y ?? 0), drawn, drawn);
  }
  const scaleLeft = margin.left + side + 14;
  for (let y = 0; y < side; y += 5) {
    shade(1 - y / side);
    canvas.fillRect(scaleLeft, margin.top + y, 10, 5);
  }
  canvas.globalAlpha = 1;
  canvas.fillStyle = theme.dim;
  canvas.font = "12px system-ui, sans-serif";
  canvas.textBaseline = "middle";
  const format = measure === "bytes" ? formatSize : formatCount;
  canvas.fillText(format(most), scaleLeft + 15, margin.top + 6);
  canvas.fillText(format(0), scaleLeft + 15, margin.top + side - 6);
  paintAxes(canvas, cells * ranksPerCell);
}

export function Matrix(props: MatrixProps) {
  const { routes, ranksPerCell, measure } = props;
  const element = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  const cells = useMemo(() => cellsAcross(props), [routes]);
  const heaviest = useMemo(
    () => [...routes].sort((a, b) => b[measure] - a[measure])[0],
    [routes, measure],
  );
  const [pointed, setPointed] = useState<Route>();
  useEffect(() => {
    const canvas = element.current?.getContext("2d");
    if (!canvas) return;
    Object.assign(canvas.canvas, {
      width: width * devicePixelRatio,
      height: height * devicePixelRatio,
    });
    canvas.scale(devicePixelRatio, devicePixelRatio);
    paintMatrix(canvas, props, theme);
  }, [routes, measure, theme]);

  const point = ({ offsetX, offsetY }: PointerEvent) => {
    const isAt = (rank: number, offset: number) =>
      Math.floor(rank / ranksPerCell) === Math.floor((offset / side) * cells);
    setPointed(
      routes.find(
        (one) =>
          isAt(one.receiver, offsetX - margin.left) && isAt(one.sender, offsetY - margin.top),
      ),
    );
  };
  const ranks = (first: number) =>
    ranksPerCell > 1 ? `ranks ${first}–${first + ranksPerCell - 1}` : `rank ${first}`;
  const route = pointed ?? heaviest;
  return (
    <figure class="matrix">
      <canvas
        ref={element}
        style={{ width: `${width}px`, height: `${height}px` }}
        onPointerMove={point}
      />
      <figcaption class="note">
        {route &&
          `${pointed ? "From" : "The most is from"} ${ranks(route.sender)} to ${ranks(route.receiver)}: ` +
            `${counted(route.messages, "message")}, ${formatSize(route.bytes)}.`}
      </figcaption>
    </figure>
  );
}
