// The JSON of `telltale explain`: see docs/explain.md.
import type { Finding, Result } from "./report";

interface NamedTime {
  name: string;
  time_ns: number;
}

/** Sums over the spans that were examined. */
export interface Breakdown {
  examined: number;
  total_ns: number;
  causes_ns: Record<string, number>;
  functions: NamedTime[];
  children: NamedTime[];
}

export interface Specimen {
  time_ns: number;
  duration_ns: number;
  stream: number;
}

export interface SpanKind {
  type: string;
  name: string;
  count: number;
  total_ns: number;
  p50_ns: number;
  p90_ns: number;
  p99_ns: number;
  max_ns: number;
  slow_count: number;
  slowest: Specimen[];
  slow?: Breakdown;
  typical?: Breakdown;
}

export interface ThreadTime {
  name: string;
  process: number;
  watched_ns: number;
  states_ns: { running: number; run_queue: number; throttled: number };
  running_in: string | null;
  waiting_in: string | null;
}

export interface Explanation extends Result {
  findings: (Finding & { span?: string; stream?: number; duration_ns?: number })[];
  spans: SpanKind[];
  threads: ThreadTime[];
}

/** What one stream did in one period. */
export interface CloseLook {
  breakdown: Breakdown & { text: string };
}
