// What the pages use of `telltale profile --json`.
import type { Result } from "./report";

export type Activity =
  "busy_ns" | "blocked_ns" | "communicating_ns" | "other_ns" | "unseen_ns" | "idle_ns";

export interface Waits {
  late_sender_ns: number;
  late_receiver_ns: number;
  collective_wait_ns: number;
}

export interface Segment {
  stream: number;
  start_ns: number;
  end_ns: number;
}

export interface Rank extends Record<Activity, number>, Waits {
  rank: number | null;
  process: number;
  caused_ns: number;
  start_ns: number;
  end_ns: number;
}

export interface Route {
  sender: number;
  receiver: number;
  messages: number;
  bytes: number;
}

export interface Profile extends Result, Record<Activity, number> {
  start_ns: number;
  end_ns: number;
  spans: {
    name: string;
    type: string;
    count: number;
    inclusive_ns: number;
    exclusive_ns: number;
    max_ns: number;
  }[];
  spans_left_out?: number;
  ranks: Rank[];
  ranks_left_out?: number;
  timeline: Record<Activity, number[]> & { bin_ns: number };
  imbalance: {
    max_over_mean: number | null;
    median_busy_ns: number;
    busiest: { rank: number | null; process: number };
    outliers: { process: number; busy_ns: number }[];
  } | null;
  messages: {
    matched: number;
    unmatched_sends: number;
    unmatched_receives: number;
    bytes: number;
    ranks_per_cell: number;
    sizes: { min_bytes: number; max_bytes: number; messages: number }[];
    matrix: Route[];
    matrix_left_out?: number;
  };
  waiting: Waits;
  critical_path: {
    length_ns: number;
    ranks: { process: number; time_ns: number }[];
    segment_count: number;
    segments: Segment[];
    spans: { name: string | null; before: string | null; time_ns: number }[];
  };
  clocks: { corrected: boolean };
}
