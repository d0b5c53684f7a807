// All that painting and pointing need to know.
import type { Trace, TraceEvent } from "../api/types";
import type { Theme } from "../theme";
import type { Layout } from "./layout";
import type { Pictures } from "./pictures";
import type { Period, Viewport } from "./viewport";

/** A period of some neighbouring rows, by their indices. */
export interface Range extends Period {
  firstRow: number;
  lastRow: number;
}

export interface Scene {
  trace: Trace;
  theme: Theme;
  layout: Layout;
  readonly view: Viewport;
  readonly pictures: Pictures;
  event?: TraceEvent;
  range?: Range;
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
