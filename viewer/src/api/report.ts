// What every report's JSON begins with: see src/report/execution.cpp.

export interface Finding {
  kind: string;
  text: string;
  advice: string;
  process: number | null;
  time_ns: number | null;
}

/** What could not be seen, and how to record it. */
export interface Unseen {
  text: string;
  advice: string;
  process: number | null;
}

export interface Coverage {
  lost: number;
  overwritten: number;
  coverage: Unseen[];
}

export interface Result extends Coverage {
  findings: Finding[];
  unseen: Unseen[];
}
