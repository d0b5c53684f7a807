// The wheel, the pointer and the keys, as in Perfetto.
import type { Board } from "./Board";
import { hitAt, rowAt } from "./hit";
import { axisHeight, labelWidth, mapHeight } from "./layout";

interface Point {
  x: number;
  y: number;
}

interface Drag {
  mode: "map" | "pan" | "range";
  start: Point;
  last: Point;
  /** Where it began, in time and in rows. */
  time: number;
  row: number;
  moved: boolean;
}

/** How each key moves the view in a second: in pixels, and in powers of two. */
const motions: Record<string, { pan?: number; zoom?: number }> = {
  KeyW: { zoom: -5 },
  KeyS: { zoom: 5 },
  KeyA: { pan: -1200 },
  KeyD: { pan: 1200 },
  ArrowLeft: { pan: -1200 },
  ArrowRight: { pan: 1200 },
};

export class Controls {
  private pointer?: Point;
  private drag?: Drag;
  private readonly held = new Set<string>();
  private frame = 0;

  constructor(
    private readonly board: Board,
    private readonly canvas: HTMLCanvasElement,
    private readonly tip: HTMLElement,
  ) {}

  listen(signal: AbortSignal): void {
    const { canvas } = this;
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { signal, passive: false });
    canvas.addEventListener("pointerdown", (event) => this.onPress(event), { signal });
    canvas.addEventListener("pointermove", (event) => this.onMove(event), { signal });
    canvas.addEventListener("pointerup", () => this.onRelease(), { signal });
    canvas.addEventListener("pointercancel", () => this.endDrag(), { signal });
    canvas.addEventListener("pointerleave", () => this.hover(undefined), { signal });
    canvas.addEventListener("dblclick", () => this.board.zoomToSelection(), { signal });
    addEventListener("keydown", (event) => this.onKey(event), { signal });
    addEventListener("keyup", (event) => this.held.delete(event.code), { signal });
    addEventListener("blur", () => this.held.clear(), { signal });
    signal.addEventListener("abort", () => this.held.clear());
  }

  private onWheel(event: WheelEvent): void {
    const { view, layout } = this.board;
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const scrolls =
      layout.headHeight + layout.height > view.height && event.offsetY > layout.headHeight;
    this.tip.hidden = true;
    if (sideways) view.pan((event.deltaX || event.deltaY) * unit);
    else if (scrolls && !event.ctrlKey && !event.metaKey) return;
    else view.zoom(2 ** ((event.deltaY * unit) / 200), event.offsetX);
    event.preventDefault();
    this.board.moved();
  }

  private rowIndexAt(y: number): number {
    const { layout, view } = this.board;
    return layout.indexAt(y - layout.headHeight + view.scroll);
  }

  private onPress(event: PointerEvent): void {
    if (event.button > 1) return;
    const start = { x: event.offsetX, y: event.offsetY };
    const pans = event.shiftKey || event.button === 1 || start.y < mapHeight + axisHeight;
    const mode = start.y < mapHeight ? "map" : pans ? "pan" : "range";
    const time = this.board.view.time(Math.max(start.x, labelWidth));
    this.drag = { mode, start, last: start, time, row: this.rowIndexAt(start.y), moved: false };
    this.canvas.setPointerCapture(event.pointerId);
    if (mode === "map") this.dragTo(this.drag, start);
  }

  private onMove(event: PointerEvent): void {
    const point = { x: event.offsetX, y: event.offsetY };
    const { drag } = this;
    this.hover(drag ? undefined : point);
    if (drag && (drag.moved || Math.abs(point.x - drag.start.x) > 3)) this.dragTo(drag, point);
  }

  private dragTo(drag: Drag, point: Point): void {
    const { board } = this;
    const { view, layout } = board;
    if (drag.mode === "map") {
      const { from, to } = view.bounds;
      const middle = from + ((point.x - labelWidth) / view.plotWidth) * (to - from);
      view.show({ from: middle - view.length / 2, to: middle + view.length / 2 });
    } else if (drag.mode === "pan") {
      view.pan(drag.last.x - point.x);
      board.scrollBy(drag.last.y - point.y);
    } else {
      const time = view.time(Math.max(point.x, labelWidth));
      const row = this.rowIndexAt(point.y);
      const allRows = drag.start.y < layout.headHeight;
      const range = {
        from: Math.min(time, drag.time),
        to: Math.max(time, drag.time + 1),
        rows: allRows
          ? undefined
          : layout.idsBetween(Math.min(row, drag.row), Math.max(row, drag.row)),
      };
      board.ranging = true;
      board.select({ range });
    }
    drag.moved = true;
    drag.last = point;
    board.moved();
  }

  private onRelease(): void {
    const { board, drag } = this;
    this.endDrag();
    if (!drag || drag.moved) return;
    const row = rowAt(board, drag.start.y);
    const pick = hitAt(board, drag.start.x, drag.start.y)?.pick;
    if (row?.sort === "heading") board.toggle(row);
    else if (pick) board.lookUp("pick", pick);
    else board.select({});
  }

  private endDrag(): void {
    const { board } = this;
    this.drag = undefined;
    if (!board.ranging) return;
    board.ranging = false;
    board.select({ range: board.range });
  }

  private hover(point: Point | undefined): void {
    this.pointer = point;
    const hit = point && hitAt(this.board, point.x, point.y);
    this.tip.hidden = !hit;
    const folds = point && rowAt(this.board, point.y)?.sort === "heading";
    this.canvas.style.cursor = hit?.pick || folds ? "pointer" : "";
    if (!point || !hit) return;
    this.tip.textContent = hit.lines.join("\n");
    const left = Math.min(point.x + 14, this.board.view.width - this.tip.offsetWidth - 4);
    this.tip.style.transform = `translate(${left}px, ${point.y + 16}px)`;
  }

  private onKey(event: KeyboardEvent): void {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey)
      return;
    const { board } = this;
    const actions: Record<string, () => void> = {
      f: () => board.zoomToSelection(),
      r: () => board.selectView(),
      0: () => board.showAll(),
      ",": () => board.step(true),
      ".": () => board.step(false),
      "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
      m: () => board.followMessage(),
      e: () => board.showEnd(),
      j: () => board.moveCursor(1),
      k: () => board.moveCursor(-1),
      x: () => board.foldAtCursor(),
      escape: () => board.clear(),
    };
    const action =
      event.code in motions ? () => this.hold(event.code) : actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  /** A tap moves the view by a step; a key that stays down moves it smoothly. */
  private hold(key: string): void {
    if (this.held.has(key)) return;
    this.held.add(key);
    this.move(0.1);
    let last = performance.now();
    const advance = () => {
      const now = performance.now();
      this.move(Math.min(now - last, 100) / 1000);
      last = now;
      this.frame = this.held.size > 0 ? requestAnimationFrame(advance) : 0;
    };
    this.frame ||= requestAnimationFrame(advance);
  }

  private move(seconds: number): void {
    const { view } = this.board;
    for (const key of this.held) {
      const { pan = 0, zoom = 0 } = motions[key] ?? {};
      view.pan(pan * seconds);
      view.zoom(2 ** (zoom * seconds), this.pointer?.x ?? labelWidth + view.plotWidth / 2);
    }
    this.tip.hidden = true;
    this.board.moved();
  }
}
