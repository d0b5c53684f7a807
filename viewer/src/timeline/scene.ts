// All that painting and pointing need to know.
import type { Segment } from "../api/profile";
import type { Trace, TraceEvent } from "../api/types";
import type { Theme } from "../theme";
import type { Layout, Row } from "./layout";
import type { Pictures } from "./pictures";
import type { Period, Viewport } from "./viewport";

/** A period of some rows, by their ids, or else of all. */
export interface Range extends Period {
  rows?: Set<string>;
}

export const inRange = ({ rows }: Range, row: Row) => !rows || rows.has(row.id);

export interface Scene {
  trace: Trace;
  theme: Theme;
  layout: Layout;
  readonly view: Viewport;
  readonly pictures: Pictures;
  event?: TraceEvent;
  range?: Range;
  /** The id of the row that the keys act on. */
  cursor?: string;
  /** The critical path, while it is shown. */
  path?: Segment[];
}

export function describeOpen(trace: Trace, process: number | undefined): string {
  return trace.processes[process ?? -1]?.ending === "running" ? "still running" : "never ended";
}

export type Canvas = CanvasRenderingContext2D;

export const font = "12px system-ui, sans-serif";
export const smallFont = "11px system-ui, sans-serif";

/** Cut with an ellipsis to fit, or left out if not even a letter would. */
export function drawText(canvas: Canvas, text: string, x: number, y: number, room: number): void {
  const full = canvas.measureText(text).width;
  const fitting = Math.floor((text.length * room) / full) - 2;
  if (full <= room) canvas.fillText(text, x, y);
  else if (fitting > 0) canvas.fillText(`${text.slice(0, fitting)}…`, x, y, room);
}
