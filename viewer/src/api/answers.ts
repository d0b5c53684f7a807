// Every question that the page asks, with the type of its answer. test/answers.mjs holds each of
// these types against what the tool really sends.
import type { Comparison } from "./compare";
import type { CloseLook, Explanation } from "./explain";
import type { Gc } from "./gc";
import type { HeapReport, Lifetimes, Retainers, Simulation, Stacks } from "./heap";
import type { Profile } from "./profile";
import type * as own from "./types";

/** The `questions` of the reports in src/report. */
export interface Analyses {
  explain: Explanation;
  gc: Gc;
  heap: HeapReport;
  lifetimes: Lifetimes;
  profile: Profile;
  retainers: Retainers;
  simulate: Simulation;
  "stacks-allocated": Stacks;
  "stacks-end": Stacks;
  "stacks-peak": Stacks;
}

export interface Answers extends Analyses {
  breakdown: CloseLook;
  charts: own.Charts;
  compare: Comparison;
  csv: string;
  event: own.TraceEvent | null;
  json: string;
  meters: own.Meter[];
  open: { spans: own.OpenSpan[] };
  pick: own.TraceEvent | null;
  picture: own.PackedPicture;
  search: own.TraceEvent | null;
  sql: own.QueryResult;
  status: own.Status;
  tables: own.SqlTable[];
  tally: own.Tallies;
  trace: own.Trace;
}
