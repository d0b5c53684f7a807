// What the pages use of the JSON of `heap`, `lifetimes`, `retainers` and `simulate`.
import type { Result } from "./report";

interface Amount {
  bytes: number;
  objects: number;
}

export interface Usage {
  allocated: Amount;
  at_peak: Amount;
  at_end: Amount;
}

export interface HeapProfile extends Usage {
  process: number;
  peak_time_ns: number;
  unknown_frees: number;
  stack_interval_bytes: number | null;
  sites: (Usage & { name: string })[];
  types: (Usage & { name: string })[];
  timeline: { time_ns: number; live_bytes: number; highest_bytes: number }[];
}

export interface HeapReport extends Result {
  processes: HeapProfile[];
}

export interface Stacks {
  /** Of those that are left out too. */
  total: number;
  stacks: { frames: string[]; weight: number }[];
  stacks_left_out?: number;
}

export interface LifetimeGroup extends Amount {
  name: string | null;
  survivors: Amount;
  lifetime_bytes: { p50: number; p90: number } | null;
  nursery: { share_of_bytes: number | null };
}

export interface Lifetimes extends Result {
  process: number;
  basis: "exact" | "granular" | "reported" | "frees";
  granularity_bytes: number | null;
  doubts: string[];
  faulty_objects: number;
  peak: { live_bytes: number };
  live: { live_bytes: number; allocated_bytes: number }[];
  survival: { age_bytes: number; share_of_bytes: number | null; share_of_objects: number | null }[];
  nursery_size: number;
  sites: LifetimeGroup[];
  sites_left_out?: number;
  types: LifetimeGroup[];
  types_left_out?: number;
}

export interface Retainer {
  path: string;
  type: string | null;
  retained: number;
  objects: number;
}

export interface RetainerNode extends Retainer {
  node: number;
  /** 0 if only the roots dominate it. */
  parent: number;
  /** Those that were not sent too. */
  children: number;
}

/** With no `summary` the process has no references, and the rest is absent. */
export interface Retainers extends Result {
  summary: string | null;
  bytes?: number;
  doubts?: string[];
  retainers?: Retainer[];
  tree?: RetainerNode[];
}

export interface Simulation extends Result {
  advice: string;
  caveats: string[];
  runs: { nursery_bytes: number | null; traced_bytes: number; promoted_bytes: number }[];
}
