// Without a GPU, a path of thousands of parts is slow to fill, and rectangles on whole pixels are not.
import type { Canvas } from "./scene";

/** Fills rectangles from left to right in the canvas's colour, joining neighbours of one height. */
export class Bars {
  private pending?: { left: number; right: number; top: number; bottom: number };

  constructor(private readonly canvas: Canvas) {}

  add(from: number, to: number, upper: number, lower: number): void {
    const [left, top, bottom] = [Math.round(from), Math.round(upper), Math.round(lower)];
    const right = Math.max(left + 1, Math.round(to));
    const { pending } = this;
    if (pending && pending.top === top && pending.bottom === bottom && left <= pending.right) {
      pending.right = Math.max(pending.right, right);
      return;
    }
    this.flush();
    this.pending = { left, right, top, bottom };
  }

  flush(): void {
    if (!this.pending) return;
    const { left, right, top, bottom } = this.pending;
    this.canvas.fillRect(left, top, right - left, bottom - top);
    this.pending = undefined;
  }
}
