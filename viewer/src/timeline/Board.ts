// The timeline's state, and the canvas that shows it.
import { numbersIn, remember } from "../address";
import { askJob, messageOf, type Parameters } from "../api/client";
import type { Position, Trace, TraceEvent } from "../api/types";
import type { Theme } from "../theme";
import { Layout, type Row, sourcesOf } from "./layout";
import { paint } from "./paint";
import { Pictures } from "./pictures";
import type { Range, Scene } from "./scene";
import { Viewport } from "./viewport";

/** Rows this many pixels out of sight are fetched too. */
const overscan = 200;

export class Board implements Scene {
  readonly view = new Viewport();
  readonly pictures = new Pictures(() => {
    this.redraw();
    this.onChange();
  });
  layout: Layout;
  event?: TraceEvent;
  range?: Range;
  /** True while a range is being dragged out. */
  ranging = false;
  searchText = "";
  /** What became of the last search or click. */
  remark = "";

  private readonly folded = new Set<number>();
  private elements?: { scroller: HTMLElement; spacer: HTMLElement; canvas: HTMLCanvasElement };
  private frame = 0;
  private addressTimer = 0;
  private lookup?: AbortController;

  constructor(
    public trace: Trace,
    public theme: Theme,
    /** Is told when something that the panels show has changed. */
    private readonly onChange: () => void,
  ) {
    this.layout = new Layout(trace, this.folded);
    this.view.setTrace(trace.start, trace.end);
  }

  attach(scroller: HTMLElement, spacer: HTMLElement, canvas: HTMLCanvasElement): void {
    this.elements = { scroller, spacer, canvas };
    this.layOut();
  }

  detach(): void {
    this.writeAddress();
    this.elements = undefined;
    this.lookup?.abort();
    clearTimeout(this.addressTimer);
  }

  update(trace: Trace, theme: Theme): void {
    if (trace !== this.trace) this.pictures.expire();
    this.trace = trace;
    this.theme = theme;
    this.view.setTrace(trace.start, trace.end);
    this.layOut();
  }

  /** Call after any change to the view. */
  moved(): void {
    this.redraw();
    clearTimeout(this.addressTimer);
    this.addressTimer = window.setTimeout(() => this.writeAddress(), 150);
  }

  redraw(): void {
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  toggle(process: number): void {
    if (!this.folded.delete(process)) this.folded.add(process);
    this.select({});
    this.layOut();
  }

  scrollBy(pixels: number): void {
    this.elements?.scroller.scrollBy(0, pixels);
  }

  select({ event, range }: { event?: TraceEvent; range?: Range }): void {
    this.lookup?.abort();
    this.event = event;
    this.range = range;
    this.remark = "";
    this.moved();
    this.onChange();
  }

  selectView(): void {
    const { from, to } = this.view;
    this.select({ range: { from, to, firstRow: 0, lastRow: this.layout.rows.length - 1 } });
  }

  showAll(): void {
    this.view.show(this.view.bounds);
    this.moved();
  }

  zoomToSelection(): void {
    const { event, range, view } = this;
    const margin = event?.duration ? event.duration / 2 : view.length / 20;
    if (event) view.show({ from: event.time - margin, to: event.time + event.duration + margin });
    if (range) view.show(range);
    this.moved();
  }

  /** Selects the event that the server answers with, if any. */
  async lookUp(
    question: "event" | "pick" | "search",
    parameters: Parameters,
    reveal = false,
  ): Promise<boolean> {
    this.lookup?.abort();
    this.lookup = new AbortController();
    const { signal } = this.lookup;
    try {
      const event = await askJob(question, parameters, signal);
      if (event) this.select({ event });
      if (event && reveal) this.reveal(event);
      return event !== null;
    } catch (error) {
      if (!signal.aborted) this.say(messageOf(error));
      return true;
    }
  }

  /** From the selected event or else the view's edge, and round from the other end if need be. */
  async search(backwards: boolean): Promise<void> {
    const direction = backwards ? "back" : "on";
    const from = (start: Position) =>
      this.lookUp("search", { ...start, text: this.searchText.trim(), direction }, true);
    const { start, end } = this.trace;
    this.say("Searching…");
    if (await from(this.startOfSearch(backwards))) return;
    if (await from({ time: backwards ? end + 1 : start - 1, stream: 0, sequence: 0 })) return;
    this.say("No event matches.");
  }

  /** To the selected event's neighbour on its stream or, with none selected, the first in view. */
  step(backwards: boolean): void {
    const within = this.event && "stream";
    const direction = backwards ? "back" : "on";
    this.lookUp("search", { ...this.startOfSearch(backwards), direction, within }, true);
  }

  async goTo(parameters: URLSearchParams): Promise<void> {
    const [from, to] = ["from", "to"].map((name) => numbersIn(parameters.get(name), 1)?.[0]);
    this.view.show(from !== undefined && to !== undefined ? { from, to } : this.view.bounds);
    this.searchText = parameters.get("search") ?? "";
    const process = numbersIn(parameters.get("process"), 1)?.[0];
    const row = this.layout.rows.find((one) => one.process === process);
    this.elements?.scroller.scrollTo(0, row?.top ?? Number(parameters.get("y")));

    const [start = 0, end = 0, firstRow = 0, lastRow] = numbersIn(parameters.get("range"), 4) ?? [];
    const ranged = lastRow !== undefined && start < end;
    this.select(ranged ? { range: { from: start, to: end, firstRow, lastRow } } : {});
    const [time, stream, sequence] = numbersIn(parameters.get("event"), 3) ?? [];
    const pause = numbersIn(parameters.get("pause"), 1)?.[0];
    if (time !== undefined) await this.lookUp("event", { time, stream, sequence });
    if (pause !== undefined && process !== undefined) {
      const likeness = { rows: `c${process}`, type: "gc.pause", time: pause, duration: -1 };
      await this.lookUp("pick", likeness, true);
    }
    const [begins, on, duration] = numbersIn(parameters.get("span"), 3) ?? [];
    if (duration !== undefined) {
      const type = parameters.get("type") ?? "";
      await this.lookUp("pick", { rows: `s${on}`, type, time: begins, duration }, true);
    }
    if (parameters.has("find")) await this.search(false);
  }

  private startOfSearch(backwards: boolean): Position {
    const edge = backwards ? Math.ceil(this.view.to) : Math.floor(this.view.from) - 1;
    const { time = edge, stream = 0, sequence = 0 } = this.event ?? {};
    return { time, stream, sequence };
  }

  private say(remark: string): void {
    this.remark = remark;
    this.onChange();
  }

  private reveal(event: TraceEvent): void {
    const { view } = this;
    const hidden = event.time + event.duration < view.from || event.time > view.to;
    if (hidden) view.show({ from: event.time - view.length / 2, to: event.time + view.length / 2 });
    if (this.folded.delete(this.trace.streams[event.stream]?.process ?? -1)) this.layOut();
    const row = this.layout.rowOf(event.stream);
    const room = view.height - this.layout.headHeight;
    if (row && (row.top < view.scroll || row.top + row.height > view.scroll + room)) {
      this.elements?.scroller.scrollTo(0, row.top - room / 4);
    }
    this.moved();
  }

  private layOut(): void {
    this.layout = new Layout(this.trace, this.folded);
    const height = this.layout.headHeight + this.layout.height;
    if (this.elements) this.elements.spacer.style.height = `${height}px`;
    this.redraw();
  }

  private rowsToFetch(): Row[] {
    // In steps, so that scrolling a little asks for nothing new.
    const top = Math.round(this.view.scroll / overscan) * overscan;
    return this.layout.between(top - overscan, top + this.view.height + overscan / 2);
  }

  private draw(): void {
    this.frame = 0;
    if (!this.elements) return;
    const { scroller, canvas } = this.elements;
    const { view } = this;
    view.width = scroller.clientWidth;
    view.height = scroller.clientHeight;
    view.scroll = scroller.scrollTop;
    this.pictures.want(view, sourcesOf(this.rowsToFetch()));

    const width = Math.round(view.width * devicePixelRatio);
    const height = Math.round(view.height * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      Object.assign(canvas.style, { width: `${view.width}px`, height: `${view.height}px` });
    }
    const context = canvas.getContext("2d", { alpha: false });
    if (!context) return;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    paint(context, this);
    scroller.setAttribute("aria-busy", String(this.pictures.busy));
  }

  private writeAddress(): void {
    const { view, event, range } = this;
    const joined = (...numbers: number[]) => numbers.map(Math.round).join("_");
    remember("timeline", {
      from: view.showsAll ? undefined : Math.floor(view.from),
      to: view.showsAll ? undefined : Math.ceil(view.to),
      y: Math.round(view.scroll) || undefined,
      event: event && joined(event.time, event.stream, event.sequence),
      range: range && joined(range.from, range.to, range.firstRow, range.lastRow),
      search: this.searchText || undefined,
    });
  }
}
