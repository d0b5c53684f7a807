// The server's own answers: see src/viewer/server/answers.hpp. Times are ns from `origin`.
import type { Coverage } from "./report";

export interface Status {
  generation: number;
  progress: number;
  chartsReady: boolean;
  live: boolean;
  trouble: string;
}

export interface Series {
  lane: number;
  type: string;
  subject: string;
  field: string;
  unit: string;
  low: number;
  high: number;
}

export interface Process {
  /** Unlike its number, it stays the same as a trace grows. So does a stream's. */
  key: string;
  command: string;
  host: string;
  pid: number;
  rank: number | null;
  ending: string;
  series: Series[];
  /** When events are missing: each period's start and end in turn. */
  missing: number[];
}

export interface Stream {
  key: string;
  process: number;
  name: string;
  /** The same for a thread's own streams and the watcher's of it. */
  thread: number;
  /** It is the watcher's, and holds the thread's states. */
  observed: boolean;
  events: number;
  lost: number;
  /** False if it has nothing but counters. */
  drawn: boolean;
  instants: boolean;
  depth: number;
}

export interface Run {
  name: string;
  command: string;
  /** Nanoseconds since 1970; 0 if that is not known. */
  wallStart: number;
  duration: number;
  processCount: number;
  events: number;
}

/** All but `runs` is of one run. */
export interface Trace extends Coverage {
  runs: Run[];
  title: string;
  origin: number;
  start: number;
  end: number;
  events: number;
  bytes: number;
  processCount: number;
  streamCount: number;
  warnings: string[];
  analyses: string[];
  types: { name: string; events: number; description: string }[];
  processes: Process[];
  streams: Stream[];
}

export interface Name {
  title: string;
  type: string;
  subject: string;
  open: boolean;
}

/** Flat lists, which api/marks.ts unpacks. */
export interface PackedLane {
  lane: number;
  marks: number[];
}

export interface PackedPicture {
  step: number;
  rows: { lanes: PackedLane[]; pending: number[]; gaps: number[] }[];
  pauses: number[];
  worldPauses: Record<string, number[]>;
  messages: number;
  arrowEvery: number;
  arrows: number[];
  names: Record<string, Name>;
}

export interface Charts {
  step: number;
  lanes: PackedLane[];
  pauses: number[];
}

export interface Position {
  time: number;
  stream: number;
  sequence: number;
}

export interface Field {
  name: string;
  unit: string;
  value: string | null;
  label?: string | null;
  stack?: string[];
}

export interface TraceEvent extends Position {
  type: string;
  subject: string;
  title: string;
  description: string;
  shape: string;
  duration: number;
  open: boolean;
  fields: Field[];
  message?: { isSend: boolean; otherEnd: Position };
}

export interface OpenSpan extends Position {
  process: number;
  thread: string;
  duration: number;
  title: string;
}

export interface Tally {
  title: string;
  open: boolean;
  count: number;
  total?: number;
  longest?: number;
  longestAt?: Position;
}

export interface LevelTally {
  process: number;
  type: string;
  subject: string;
  field: string;
  unit: string;
  count: number;
  least: number;
  mean: number;
  most: number;
}

export interface Tallies {
  events: Tally[];
  levels: LevelTally[];
}

export interface Meter {
  process: number;
  name: string;
  owner: string;
  /** Of an MPS meter, which tells it from its namesakes. */
  address: string;
  unit: string;
  count: number;
  total: number;
  minimum: number;
  maximum: number;
  mean: number;
  deviation: number;
}

export interface SqlTable {
  name: string;
  description: string;
  rows: number | null;
  columns: { name: string; type: string; unit?: string }[];
}

export interface QueryResult {
  columns: string[];
  numeric: boolean[];
  rows: (string | null)[][];
  more: boolean;
  /** What the tables that it read lack. */
  limits: string[];
}
