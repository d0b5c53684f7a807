import { labelWidth } from "./layout";

export interface Period {
  from: number;
  to: number;
}

const shortest = 10;

/** Maps time to the canvas. */
export class Viewport implements Period {
  from = 0;
  to = 1;
  /** Of the whole canvas, in CSS pixels. */
  width = 1000;
  height = 600;
  scroll = 0;
  private whole: Period = { from: 0, to: 1 };
  /** The trace's last moment. */
  private end = 1;

  get plotWidth(): number {
    return Math.max(1, this.width - labelWidth);
  }
  get length(): number {
    return this.to - this.from;
  }
  get nsPerPixel(): number {
    return this.length / this.plotWidth;
  }
  get showsAll(): boolean {
    return this.length >= (this.whole.to - this.whole.from) * (1 - 1e-9);
  }
  get showsEnd(): boolean {
    return this.from <= this.end && this.end <= this.to;
  }
  get bounds(): Period {
    return this.whole;
  }

  x(time: number): number {
    return labelWidth + (time - this.from) / this.nsPerPixel;
  }
  /** Kept near the canvas, which draws badly at millions of pixels. */
  clampedX(time: number): number {
    return Math.min(this.width + 10, Math.max(labelWidth - 10, this.x(time)));
  }
  time(x: number): number {
    return this.from + (x - labelWidth) * this.nsPerPixel;
  }

  /**
   * A view of everything stays so as the trace grows, and a view of its end follows the end. Spans
   * that are still open there need room after it.
   */
  setTrace(start: number, end: number, unfinished: boolean): void {
    const margin = Math.max((end - start) / 200, shortest);
    const { showsAll, showsEnd } = this;
    const growth = end - this.end;
    this.end = end;
    this.whole = { from: start - margin, to: end + (unfinished ? 30 : 1) * margin };
    if (showsAll) this.show(this.whole);
    else this.show(showsEnd ? { from: this.from + growth, to: this.to + growth } : this);
  }

  showEnd(): void {
    const to = this.end + this.length / 8;
    this.show({ from: to - this.length, to });
  }

  show({ from, to }: Period): void {
    const length = Math.min(Math.max(to - from, shortest), this.whole.to - this.whole.from);
    const start = (from + to - length) / 2;
    this.from = Math.min(Math.max(start, this.whole.from), this.whole.to - length);
    this.to = this.from + length;
  }

  pan(pixels: number): void {
    const shift = pixels * this.nsPerPixel;
    this.show({ from: this.from + shift, to: this.to + shift });
  }

  /** The time under `x` stays there. A factor below 1 zooms in. */
  zoom(factor: number, x: number): void {
    const pivot = this.time(Math.max(x, labelWidth));
    const scale = Math.max(factor, shortest / this.length);
    this.show({ from: pivot - (pivot - this.from) * scale, to: pivot + (this.to - pivot) * scale });
  }
}
