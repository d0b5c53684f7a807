// What the pages use of `telltale gc --json`.
import type { Result } from "./report";

export interface Totals {
  count: number;
  total_ns: number;
  max_ns: number;
}

export interface Pause {
  process: number;
  time_ns: number;
  duration_ns: number;
  stream: string;
  scope: string;
  cause: string | null;
  estimated: boolean;
  open: boolean;
  lost_events: boolean;
  waiting_ns: number | null;
  last_to_arrive: string | null;
  phases: { name: string; depth: number; duration_ns: number }[];
  other_ns: number;
}

export interface Generation {
  generation: number;
  collections: number;
  condemned_bytes: number;
  surviving_bytes: number;
}

export interface Gc extends Result {
  collections: number;
  pauses: Totals & {
    p50_ns: number;
    p99_ns: number;
    estimated: number;
    histogram: { from_ns: number; to_ns: number; count: number; total_ns: number }[];
  };
  mmu: {
    window_ns: number;
    utilization: number;
    process?: number;
    time_ns?: number;
    duration_ns: number;
    lost_events: boolean;
  }[];
  longest: Pause[];
  paused_share: number | null;
  collecting_share: number | null;
  allocated_bytes: number | null;
  allocated_bytes_per_second: number | null;
  promoted_bytes: number;
  causes: (Totals & { name: string })[];
  phases: (Totals & { name: string })[];
  processes: { process: number; generations: Generation[] }[];
}
