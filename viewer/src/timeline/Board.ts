// The timeline's state, and the canvas that shows it.
import { numbersIn, remember } from "../address";
import { ask, askJob, messageOf, type Parameters } from "../api/client";
import type { Segment } from "../api/profile";
import type { Position, Trace, TraceEvent } from "../api/types";
import type { Theme } from "../theme";
import { Layout, type Row, sourcesOf } from "./layout";
import { paint } from "./paint";
import { Pictures } from "./pictures";
import type { Range, Scene } from "./scene";
import { Viewport } from "./viewport";

/** Rows this many pixels out of sight are fetched too. */
const overscan = 200;

const isUnfinished = (trace: Trace) =>
  trace.processes.some(({ ending }) => ending === "running" || ending === "recovered");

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
  cursor?: string;
  path?: Segment[];
  showsPath = false;
  searchText = "";
  /** What became of the last search or click. */
  remark = "";

  private readonly toggled = new Set<string>();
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
    this.layout = new Layout(trace, this.toggled);
    this.view.setTrace(trace.start, trace.end, isUnfinished(trace));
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
    const before = this.trace;
    this.trace = trace;
    this.theme = theme;
    this.view.setTrace(trace.start, trace.end, isUnfinished(trace));
    this.layOut();
    if (trace === before) return;
    this.pictures.expire();
    if (this.event)
      this.refresh(this.event, this.streamWith(before.streams[this.event.stream]?.key));
  }

  /** Call after any change to the view. */
  moved(): void {
    this.redraw();
    clearTimeout(this.addressTimer);
    this.addressTimer = window.setTimeout(() => {
      this.writeAddress();
      this.onChange();
    }, 150);
  }

  redraw(): void {
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  toggle(heading: Row): void {
    if (!this.toggled.delete(heading.id)) this.toggled.add(heading.id);
    this.layOut();
    this.moved();
  }

  get cursorRow(): Row | undefined {
    return this.layout.all.find((row) => row.id === this.cursor);
  }

  moveCursor(by: number): void {
    const { rows } = this.layout;
    const index = rows.findIndex((row) => row.id === this.cursor);
    this.goToRow(rows[index < 0 ? this.layout.indexAt(this.view.scroll) : index + by]);
  }

  /** The next whose name holds the text. */
  findRow(text: string): void {
    const { all } = this.layout;
    const after = all.findIndex((row) => row.id === this.cursor) + 1;
    const matches = (row: Row) => row.label.toLowerCase().includes(text.trim().toLowerCase());
    const row = all.slice(after).find(matches) ?? all.find(matches);
    if (row) this.goToRow(row);
    else this.say("No row has that name.");
  }

  foldAtCursor(): void {
    const heading = this.layout.headingOf(this.cursorRow);
    if (!heading) return;
    this.cursor = heading.id;
    this.toggle(heading);
  }

  clear(): void {
    this.cursor = undefined;
    this.select({});
  }

  followMessage(): void {
    if (this.event?.message) this.lookUp("event", { ...this.event.message.otherEnd }, true);
  }

  showEnd(): void {
    this.view.showEnd();
    this.moved();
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
    const row = this.cursorRow;
    const rows = row && row.sort !== "heading" ? new Set([row.id]) : undefined;
    this.select({ range: { from, to, rows } });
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
    const row = this.cursorRow;
    const stream = this.event?.stream ?? (row?.sort === "stream" ? row.stream : undefined);
    const within = stream === undefined ? {} : { within: "stream", stream };
    const direction = backwards ? "back" : "on";
    this.lookUp("search", { ...this.startOfSearch(backwards), direction, ...within }, true);
  }

  async goTo(parameters: URLSearchParams): Promise<void> {
    const [from, to] = ["from", "to"].map((name) => numbersIn(parameters.get(name), 1)?.[0]);
    this.view.show(from !== undefined && to !== undefined ? { from, to } : this.view.bounds);
    this.searchText = parameters.get("search") ?? "";
    this.showsPath = parameters.has("path");
    this.toggled.clear();
    for (const id of parameters.get("toggled")?.split("_") ?? []) this.toggled.add(id);
    this.layOut();
    const process = numbersIn(parameters.get("process"), 1)?.[0];
    const row = this.layout.rows.find((one) => one.process === process);
    this.elements?.scroller.scrollTo(0, row?.top ?? Number(parameters.get("y")));

    const [start = 0, end = 0] = numbersIn(parameters.get("range"), 2) ?? [];
    const rows = parameters.has("rows") ? new Set(parameters.get("rows")?.split("_")) : undefined;
    this.select(start < end ? { range: { from: start, to: end, rows } } : {});
    const [time, sequence] = numbersIn(parameters.get("event"), 2) ?? [];
    const stream = this.streamWith(parameters.get("on"));
    const pause = numbersIn(parameters.get("pause"), 1)?.[0];
    if (time !== undefined && stream >= 0) await this.lookUp("event", { time, stream, sequence });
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

  private streamWith(key: string | null | undefined): number {
    return this.trace.streams.findIndex((stream) => stream.key === key);
  }

  /** An open span grows. Its time may shift a little too, as its clock is better known. */
  private async refresh(event: TraceEvent, stream: number): Promise<void> {
    const { time, type, subject, duration, sequence } = event;
    if (stream < 0) return this.select({});
    this.event = { ...event, stream };
    if (!event.open) {
      if (stream !== event.stream) await this.lookUp("event", { time, stream, sequence });
      return;
    }
    const selected = this.event;
    const { spans } = await ask("open").catch(() => ({ spans: [] }));
    const [same] = spans
      .filter((span) => span.stream === stream && span.title === event.title)
      .sort((a, b) => Math.abs(a.time - time) - Math.abs(b.time - time));
    if (this.event !== selected) return;
    await this.lookUp("pick", {
      rows: `s${stream}`,
      time: same?.time ?? time,
      type,
      subject,
      duration,
    });
  }

  private unfold(row: Row | undefined): void {
    const heading = this.layout.headingOf(row);
    if (heading && row && this.layout.isHidden(row)) this.toggle(heading);
  }

  private goToRow(row: Row | undefined): void {
    if (!row) return;
    this.unfold(row);
    this.cursor = row.id;
    this.scrollToRow(this.cursorRow);
    this.select({ range: this.range });
    this.say(`Row: ${row.label}`);
  }

  private scrollToRow(row: Row | undefined): void {
    const { view } = this;
    const room = view.height - this.layout.headHeight;
    if (row && (row.top < view.scroll || row.top + row.height > view.scroll + room)) {
      this.elements?.scroller.scrollTo(0, row.top - room / 4);
    }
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
    this.unfold(this.layout.ofStream.get(event.stream));
    this.scrollToRow(this.layout.rowOf(event.stream));
    this.moved();
  }

  private layOut(): void {
    this.layout = new Layout(this.trace, this.toggled);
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
      event: event && joined(event.time, event.sequence),
      on: event && this.trace.streams[event.stream]?.key,
      range: range && joined(range.from, range.to),
      rows: range?.rows && [...range.rows].join("_"),
      toggled: [...this.toggled].join("_") || undefined,
      path: this.showsPath ? 1 : undefined,
      search: this.searchText || undefined,
    });
  }
}
