// Where a span's time went, by cause, child span and function: alone, or beside a typical one's.
import type { Breakdown } from "./api/explain";
import { formatDuration, printable } from "./format";
import { Table } from "./Table";

/** The mean time of each part. The causes add up to the whole; the others are further views. */
function partsOf({ examined, causes_ns, children, functions }: Breakdown): Map<string, number> {
  const causes = Object.entries(causes_ns).sort(([, a], [, b]) => b - a);
  const parts = [
    ...causes.map(([cause, time]) => [cause === "unknown" ? "unexplained" : cause, time] as const),
    ...children.slice(0, 3).map(({ name, time_ns }) => [`in span ${name}`, time_ns] as const),
    ...functions.slice(0, 3).map(({ name, time_ns }) => [`in function ${name}`, time_ns] as const),
  ];
  return new Map(parts.map(([name, time]) => [name, time / examined]));
}

export function BreakdownTable({ of, typical }: { of: Breakdown; typical?: Breakdown }) {
  const whole = of.total_ns / of.examined;
  const usual = typical?.examined ? partsOf(typical) : undefined;
  return (
    <Table
      rows={[...partsOf(of)].filter(([, time]) => time >= whole / 100)}
      columns={[
        { title: "Spent on", cell: ([name]) => printable(name) },
        {
          title: usual ? "Slow" : "Time",
          value: ([, time]) => time,
          format: formatDuration,
          whole,
        },
        usual !== undefined && {
          title: "Typical",
          value: ([name]) => usual.get(name),
          format: formatDuration,
        },
      ]}
    />
  );
}
