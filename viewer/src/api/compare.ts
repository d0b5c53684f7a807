// What the pages use of `telltale compare --json`.

/** Null if that side did not record the metric. */
export type Side = { mean: number; incomplete_runs: number } | null;

export interface Metric {
  name: string;
  unit: "ns" | "bytes" | "count";
  a: Side;
  b: Side;
}

export interface Comparison {
  metrics: Metric[];
}
