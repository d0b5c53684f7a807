// Which rows the timeline has, and where they are.
import type { Process, Series, Trace } from "../api/types";
import { printable, processName, streamName } from "../format";

export const labelWidth = 200;
export const laneHeight = 17;
export const rowPadding = 3;
const headingHeight = 24;
const counterHeight = 48;
const statesLabel = "↳ state";

/** The strips that stay above the rows. */
export const mapHeight = 14;
export const axisHeight = 24;
const pausesHeight = 40;

interface RowBase {
  /** The same however rows are folded or added. */
  id: string;
  process: number;
  label: string;
  top: number;
  height: number;
}

export interface HeadingRow extends RowBase {
  sort: "heading";
  folded: boolean;
}

export interface StreamRow extends RowBase {
  sort: "stream";
  /** What the server calls it. */
  source: string;
  stream: number;
  /** The lane drawn at the top: 0 holds the instants, and spans begin at 1. */
  firstLane: number;
}

export interface CounterRow extends RowBase {
  sort: "counter";
  source: string;
  series: Series[];
  low: number;
  high: number;
}

export type Row = HeadingRow | StreamRow | CounterRow;

/** Short, as the address bar may hold many. FNV-1a. */
function idOf(...parts: string[]): string {
  let hash = 0xcbf29ce484222325n;
  for (const character of parts.join("\0")) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(character.codePointAt(0) ?? 0)) * 0x100000001b3n);
  }
  return (hash % 36n ** 9n).toString(36);
}

function counterRows(process: number, { key: owner, series: all }: Process): CounterRow[] {
  const groups = new Map<string, Series[]>();
  for (const series of all) {
    if (series.low === 0 && series.high === 0) continue;
    const key = [series.type, series.subject, series.unit].join("\0");
    groups.set(key, [...(groups.get(key) ?? []), series]);
  }
  return [...groups]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, series]) => {
      const { type = "", subject = "" } = series[0] ?? {};
      // A limit that is never approached would flatten the lines that matter.
      const scaled = series.filter((one) => one.field !== "limit" || series.length === 1);
      return {
        sort: "counter",
        id: idOf(owner, key),
        source: `c${process}`,
        process,
        label: printable(subject ? `${type}: ${subject}` : type),
        series,
        low: Math.min(0, ...scaled.map((one) => one.low)),
        high: Math.max(0, ...scaled.map((one) => one.high)),
        top: 0,
        height: counterHeight,
      };
    });
}

function streamRow(trace: Trace, stream: number): StreamRow[] {
  const { process = 0, drawn = false, instants = false, depth = 0 } = trace.streams[stream] ?? {};
  if (!drawn) return [];
  const firstLane = instants || depth === 0 ? 0 : 1;
  const height = (depth + 1 - firstLane) * laneHeight + 2 * rowPadding;
  const label = streamName(trace, stream);
  const id = idOf(trace.streams[stream]?.key ?? "");
  return [
    { sort: "stream", id, source: `s${stream}`, stream, process, label, firstLane, top: 0, height },
  ];
}

/** In the trace's order, but with each thread's states beneath its own events. */
function streamRows(trace: Trace): StreamRow[] {
  const rows = trace.streams.flatMap((_, id) => streamRow(trace, id));
  const threadOf = (row: StreamRow) => trace.streams[row.stream]?.thread;
  const isStates = (row: StreamRow) => trace.streams[row.stream]?.observed;
  const lastOwn = new Map<number | undefined, StreamRow>();
  for (const row of rows) if (!isStates(row)) lastOwn.set(threadOf(row), row);
  const placed = rows.map((row) => {
    const above = isStates(row) ? lastOwn.get(threadOf(row)) : undefined;
    return above
      ? { row: { ...row, label: statesLabel }, place: above.stream + 0.5 }
      : { row, place: row.stream };
  });
  return placed.sort((a, b) => a.place - b.place).map(({ row }) => row);
}

export class Layout {
  readonly rows: Row[] = [];
  /** With those that are folded away. */
  readonly all: Row[] = [];
  readonly height: number;
  /** Of the strips above the rows. */
  readonly headHeight: number;
  readonly hasPauses: boolean;
  readonly ofStream = new Map<number, StreamRow>();
  private readonly headings = new Map<string, HeadingRow>();

  /** `toggled` has the ids of the headings that the user has folded or unfolded. */
  constructor(trace: Trace, toggled: ReadonlySet<string>) {
    this.hasPauses = trace.types.some((type) => type.name === "gc.pause");
    this.headHeight = mapHeight + axisHeight + (this.hasPauses ? pausesHeight : 0);
    const processes = trace.processes.map((process, id) => ({ id, process, rows: [] as Row[] }));
    for (const row of streamRows(trace)) processes[row.process]?.rows.push(row);
    // Ranks, then programs with events of their own, and last those that were only watched.
    const placeOf = ({ process, rows }: (typeof processes)[number]) =>
      process.rank ??
      2 ** 40 +
        Number(rows.every((row) => row.sort === "stream" && trace.streams[row.stream]?.observed));
    processes.sort((a, b) => placeOf(a) - placeOf(b));

    const groups: Row[][] = [];
    const ofSystem: Row[][] = [];
    for (const { id, process, rows } of processes) {
      const counters = counterRows(id, process);
      const isSystems = (row: CounterRow) => row.series[0]?.type.startsWith("os.");
      const name = processName(process, id);
      const heading = (label: string, key: string, foldedAtFirst: boolean): HeadingRow => ({
        sort: "heading",
        id: idOf(key),
        process: id,
        label,
        folded: toggled.has(idOf(key)) !== foldedAtFirst,
        top: 0,
        height: headingHeight,
      });
      const own = heading(
        name + (process.ending === "recovered" ? ", died" : ""),
        process.key,
        false,
      );
      groups.push(withHeading([...rows, ...counters.filter((row) => !isSystems(row))], own));
      ofSystem.push(
        withHeading(
          counters.filter(isSystems),
          heading(`${name}: memory`, `${process.key} os`, true),
        ),
      );
    }

    let top = 0;
    for (const group of [...groups, ...ofSystem]) {
      const heading = group[0]?.sort === "heading" ? group[0] : undefined;
      for (const row of group) {
        this.all.push(row);
        if (heading) this.headings.set(row.id, heading);
        if (row.sort === "stream") this.ofStream.set(row.stream, row);
        if (this.isHidden(row)) continue;
        row.top = top;
        top += row.height;
        this.rows.push(row);
      }
    }
    this.height = top;
  }

  /** That of a heading is itself. */
  headingOf(row: Row | undefined): HeadingRow | undefined {
    return this.headings.get(row?.id ?? "");
  }

  isHidden(row: Row): boolean {
    return row.sort !== "heading" && !!this.headingOf(row)?.folded;
  }

  /** Nothing if it is folded away. */
  rowOf(stream: number): StreamRow | undefined {
    const row = this.ofStream.get(stream);
    return row && !this.isHidden(row) ? row : undefined;
  }

  /** Of the rows from one index to another, and of those folded away among them. */
  idsBetween(first: number, last: number): Set<string> {
    const ids = new Set(this.rows.slice(first, last + 1).map((row) => row.id));
    for (const row of this.all) {
      if (this.isHidden(row) && ids.has(this.headingOf(row)?.id ?? "")) ids.add(row.id);
    }
    return ids;
  }

  /** Of the row at that height, or of the nearest. */
  indexAt(y: number): number {
    let low = 0;
    let high = this.rows.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.rows[middle]?.top ?? 0) <= y) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  between(top: number, bottom: number): Row[] {
    return this.rows.slice(this.indexAt(top), this.indexAt(bottom) + 1);
  }
}

/** A process with one stream and nothing else needs no heading: its row takes its name. */
function withHeading(rows: Row[], heading: HeadingRow): Row[] {
  const [only] = rows;
  if (!only) return [];
  if (rows.length === 1 && only.sort === "stream") return [{ ...only, label: heading.label }];
  const uses = new Map<string, number>();
  for (const row of rows) uses.set(row.label, (uses.get(row.label) ?? 0) + 1);
  for (const row of rows) {
    if (row.sort !== "stream" || row.label === statesLabel) continue;
    if (uses.get(row.label) !== 1) row.label += ` [${row.stream}]`;
  }
  return [heading, ...rows];
}

export function laneTop(row: StreamRow, lane: number): number {
  return row.top + rowPadding + (lane - row.firstLane) * laneHeight;
}

export function sourcesOf(rows: Row[]): string[] {
  return [...new Set(rows.flatMap((row) => (row.sort === "heading" ? [] : [row.source])))];
}
