import { linkToMoment } from "../address";
import { isReport } from "../api/client";
import type { Gc } from "../api/gc";
import { useAnalysis, useAnswer, useSession } from "../api/hooks";
import type { Meter } from "../api/types";
import { durationAxis, shareAxis } from "../charts/axes";
import { Chart } from "../charts/Chart";
import { HeapOverTime, hasSpaces } from "../charts/OverTime";
import {
  formatCount,
  formatDuration,
  formatQuantity,
  formatShare,
  formatSize,
  formatTime,
  printable,
  processName,
} from "../format";
import { Awaited, Card, Empty, Figures, Folded, Moment } from "../parts";
import { Remarks } from "../Remarks";
import { type Figure, Table } from "../Table";

export function HowToRecordGc() {
  return (
    <Empty>
      This trace has no events of the <code>gc</code> domain. Record with the <code>--probe</code>{" "}
      for your runtime, or emit the events of <code>telltale/gc.h</code> from your collector.
    </Empty>
  );
}

/** As a table of bars: one long pause beside a million short ones must still be read. */
function PauseHistogram({ gc }: { gc: Gc }) {
  const buckets = gc.pauses.histogram;
  const most = Math.max(...buckets.map((bucket) => bucket.count));
  const longest = Math.max(...buckets.map((bucket) => bucket.total_ns));
  return (
    <Table
      rows={buckets}
      first={40}
      columns={[
        {
          title: "Length",
          key: (one) => one.from_ns,
          cell: (one) => `${formatDuration(one.from_ns)} to ${formatDuration(one.to_ns)}`,
        },
        { title: "Pauses", value: (one) => one.count, format: formatCount, whole: most },
        {
          title: "Time paused",
          value: (one) => one.total_ns,
          format: formatDuration,
          whole: longest,
        },
      ]}
    />
  );
}

function UtilisationCurve({ gc }: { gc: Gc }) {
  const { origin } = useSession().trace;
  const go = (index: number) => {
    const point = gc.mmu[index];
    if (point?.time_ns === undefined) return;
    location.hash = linkToMoment(point.time_ns - origin, point.duration_ns, {
      process: point.process,
    });
  };
  return (
    <>
      <Chart
        description="Minimum mutator utilisation by length of window"
        x={{ ...durationAxis("Window"), log: true }}
        y={shareAxis("Utilisation")}
        at={gc.mmu.map((point) => point.window_ns)}
        lines={[{ label: "At worst", values: gc.mmu.map((point) => point.utilization) }]}
        onPick={isReport ? undefined : go}
        hasOwnTable
      />
      {gc.mmu.some((point) => point.lost_events) && (
        <p class="warning">Events were lost, so the true curve may be lower.</p>
      )}
    </>
  );
}

function WorstWindows({ gc }: { gc: Gc }) {
  const { origin } = useSession().trace;
  return (
    <Folded title="The worst windows">
      <Table
        rows={gc.mmu}
        first={40}
        columns={[
          { title: "Window", value: (point) => point.window_ns, format: formatDuration },
          {
            title: "Utilisation",
            value: (point) => point.utilization,
            format: formatShare,
            whole: 1,
          },
          {
            title: "At",
            value: ({ time_ns }) => (time_ns === undefined ? null : time_ns - origin),
            format: (time, { duration_ns, process }) => (
              <Moment href={linkToMoment(time, duration_ns, { process })}>
                {formatTime(time)}
              </Moment>
            ),
          },
        ]}
      />
    </Folded>
  );
}

function Mortality({ gc }: { gc: Gc }) {
  const { trace } = useSession();
  const rows = gc.processes.flatMap(({ process, generations }) =>
    generations.filter((one) => one.condemned_bytes > 0).map((one) => ({ process, ...one })),
  );
  if (rows.length === 0) {
    return (
      <Empty>
        No yields by generation were recorded. Emit <code>gc.generation</code> for each generation
        that a collection condemns.
      </Empty>
    );
  }
  return (
    <Table
      rows={rows}
      columns={[
        gc.processes.length > 1 && {
          title: "Process",
          cell: (row) => processName(trace.processes[row.process], row.process),
        },
        {
          title: "Generation",
          cell: (row) => (row.generation < 0 ? "whole heap" : row.generation),
        },
        { title: "Collections", value: (row) => row.collections, format: formatCount },
        { title: "Condemned", value: (row) => row.condemned_bytes, format: formatSize },
        {
          title: "Died",
          value: (row) => Math.max(0, 1 - row.surviving_bytes / row.condemned_bytes),
          format: formatShare,
          whole: 1,
        },
      ]}
    />
  );
}

function NamedTotals({ title, rows }: { title: string; rows: Gc["phases"] }) {
  const sorted = [...rows].sort((a, b) => b.total_ns - a.total_ns);
  const most = sorted[0]?.total_ns ?? 0;
  return (
    <Table
      rows={sorted}
      columns={[
        { title, cell: (row) => printable(row.name) || "(not given)" },
        { title: "Count", value: (row) => row.count, format: formatCount },
        { title: "Longest", value: (row) => row.max_ns, format: formatDuration },
        { title: "Total", value: (row) => row.total_ns, format: formatDuration, whole: most },
      ]}
    />
  );
}

function Meters({ meters }: { meters: Meter[] }) {
  const { trace } = useSession();
  if (meters.length === 0) {
    return (
      <Empty>
        No meters were recorded. Make one with <code>telltale_meter_open</code>.
      </Empty>
    );
  }
  const quantity = (title: string, of: (meter: Meter) => number): Figure<Meter> => ({
    title,
    value: of,
    format: (value, meter) => printable(formatQuantity(value, meter.unit)),
  });
  return (
    <Table
      rows={meters}
      columns={[
        trace.processCount > 1 && {
          title: "Process",
          cell: (meter) => processName(trace.processes[meter.process], meter.process),
        },
        { title: "Meter", cell: (meter) => printable(meter.name) || "(no name)" },
        meters.some((meter) => meter.owner) && {
          title: "Owner",
          cell: (meter) => printable(meter.owner),
        },
        meters.some((meter) => meter.address) && {
          title: "Address",
          cell: (meter) => meter.address,
        },
        { title: "Count", value: (meter) => meter.count, format: formatCount },
        quantity("Mean", (meter) => meter.mean),
        quantity("Deviation", (meter) => meter.deviation),
        quantity("Least", (meter) => meter.minimum),
        quantity("Most", (meter) => meter.maximum),
        quantity("Total", (meter) => meter.total),
      ]}
    />
  );
}

function Collections({ gc }: { gc: Gc }) {
  const bySpace = hasSpaces(useSession().trace);
  const paused = gc.pauses.count > 0;
  const rate = gc.allocated_bytes_per_second;
  return (
    <>
      <Remarks result={gc} />
      <Figures
        of={[
          ["Collections", formatCount(gc.collections)],
          [gc.pauses.estimated > 0 ? "Pauses (estimated)" : "Pauses", formatCount(gc.pauses.count)],
          ["Median pause", paused && formatDuration(gc.pauses.p50_ns)],
          ["99th percentile", paused && formatDuration(gc.pauses.p99_ns)],
          ["Longest", paused && formatDuration(gc.pauses.max_ns)],
          ["Time paused", gc.paused_share !== null && formatShare(gc.paused_share)],
          ["Time collecting", !!gc.collecting_share && formatShare(gc.collecting_share)],
          ["Allocation rate", !!rate && `${formatSize(rate)}/s`],
          ["Promoted", gc.promoted_bytes > 0 && formatSize(gc.promoted_bytes)],
        ]}
      />
      {paused && (
        <>
          <Card title="Pause histogram">
            <PauseHistogram gc={gc} />
          </Card>
          <Card
            title="Minimum mutator utilisation"
            note="The share of time left to the program in the worst window of each length."
          >
            <UtilisationCurve gc={gc} />
            <WorstWindows gc={gc} />
          </Card>
        </>
      )}
      <Card title={bySpace ? "Heap in use, by space" : "Heap"}>
        <HeapOverTime bySpace={bySpace} />
      </Card>
      <Card title="Mortality by generation">
        <Mortality gc={gc} />
      </Card>
      {gc.phases.length > 0 && (
        <Card title="Phases">
          <NamedTotals title="Phase" rows={gc.phases} />
        </Card>
      )}
      {gc.causes.length > 0 && (
        <Card title="Collections by cause">
          <NamedTotals title="Cause" rows={gc.causes} />
        </Card>
      )}
    </>
  );
}

export function Collector() {
  const gc = useAnalysis("gc");
  const meters = useAnswer("meters");
  return (
    <main class="cards">
      {gc.applies ? (
        <Awaited answer={gc}>{(value) => <Collections gc={value} />}</Awaited>
      ) : (
        <Card title="Collector" wide>
          <HowToRecordGc />
        </Card>
      )}
      <Card title="Meters" wide>
        <Awaited answer={meters}>{(value) => <Meters meters={value} />}</Awaited>
      </Card>
    </main>
  );
}
