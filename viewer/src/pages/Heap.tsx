import { useState } from "preact/hooks";
import { isReport } from "../api/client";
import type { HeapProfile, HeapReport, LifetimeGroup, Lifetimes, Stacks } from "../api/heap";
import { useAnalysis, useSession } from "../api/hooks";
import { shareAxis, sizeAxis } from "../charts/axes";
import { Chart } from "../charts/Chart";
import { Flame } from "../charts/Flame";
import { linkToTime, timeAxis } from "../charts/OverTime";
import { counted, formatCount, formatShare, formatSize, printable, processName } from "../format";
import { Awaited, Bar, Card, Choice, Empty, Figures, Table } from "../parts";

function LiveBytes({ profile }: { profile: HeapProfile }) {
  const { trace } = useSession();
  const at = profile.timeline.map((slice) => slice.time_ns - trace.origin);
  const values = profile.timeline.map((slice) => slice.highest_bytes);
  const go = (index: number) => {
    location.hash = linkToTime(trace, at[index] ?? 0, profile.process);
  };
  return (
    <Chart
      description="Bytes allocated and not yet freed, over time"
      x={timeAxis(trace.start, trace.end)}
      y={sizeAxis("Size")}
      at={at}
      lines={[{ label: "Not yet freed", values, style: "steps", filled: true }]}
      onPick={isReport ? undefined : go}
    />
  );
}

function Holders({ profile }: { profile: HeapProfile }) {
  const [by, setBy] = useState("sites");
  return (
    <>
      <Grouping value={by} onChange={setBy} />
      <Table
        rows={by === "sites" ? profile.sites : profile.types}
        first={7}
        columns={[
          { title: "Name", cell: (row) => printable(row.name) || "(not given)" },
          { title: "Allocated", numeric: true, cell: (row) => formatSize(row.allocated.bytes) },
          { title: "At the end", numeric: true, cell: (row) => formatSize(row.at_end.bytes) },
          {
            title: "At the peak",
            numeric: true,
            cell: ({ at_peak }) => (
              <Bar share={at_peak.bytes / profile.at_peak.bytes}>{formatSize(at_peak.bytes)}</Bar>
            ),
          },
        ]}
      />
    </>
  );
}

function Grouping(props: { value: string; onChange: (value: string) => void }) {
  const options: [string, string][] = [
    ["sites", "site"],
    ["types", "type"],
  ];
  return <Choice label="By" options={options} {...props} />;
}

function Profiles({ report }: { report: HeapReport }) {
  const { trace } = useSession();
  const [chosen, choose] = useState("");
  const profile =
    report.processes.find(({ process }) => String(process) === chosen) ?? report.processes[0];
  if (!profile) return null;
  const interval = profile.stack_interval_bytes;
  return (
    <>
      <Figures
        of={[
          ["Allocated", formatSize(profile.allocated.bytes)],
          ["Objects", formatCount(profile.allocated.objects)],
          ["Peak", formatSize(profile.at_peak.bytes)],
          ["At the end", formatSize(profile.at_end.bytes)],
          ["Unknown frees", profile.unknown_frees > 0 && formatCount(profile.unknown_frees)],
          ["Stacks sampled every", !!interval && interval > 1 && formatSize(interval)],
        ]}
      />
      {!!profile.lost_events && (
        <p class="warning wide">Events were lost, so these figures are not exact.</p>
      )}
      <Card title="Allocated and not yet freed">
        <Choice
          label="Process"
          options={report.processes.map(({ process }) => [
            String(process),
            processName(trace.processes[process], process),
          ])}
          value={String(profile.process)}
          onChange={choose}
        />
        <LiveBytes profile={profile} />
      </Card>
      <Card title="Who holds it">
        <Holders profile={profile} />
      </Card>
    </>
  );
}

function FlameGraph() {
  const [weight, setWeight] = useState("peak");
  const graph = (stacks: Stacks) => {
    if (stacks.stacks.length === 0) return <Empty>Nothing was held then.</Empty>;
    const leftOut = stacks.stacks_left_out;
    return (
      <>
        <Flame stacks={stacks} />
        {leftOut && <p class="note">The lightest {counted(leftOut, "stack")} are left out.</p>}
      </>
    );
  };
  return (
    <Card title="Flame graph" wide>
      <Choice
        label="Bytes"
        options={[
          ["peak", "held at the peak"],
          ["end", "held at the end"],
          ["allocated", "allocated in all"],
        ]}
        value={weight}
        onChange={setWeight}
      />
      <Awaited answer={useAnalysis<Stacks>(`stacks-${weight}`)}>{graph}</Awaited>
    </Card>
  );
}

function describeBasis({ basis, granularity_bytes }: Lifetimes): string {
  return {
    exact: "Deaths are exact: the moment that each object became unreachable.",
    granular: `Deaths are exact to ${formatSize(granularity_bytes ?? 0)} of allocation.`,
    reported: "Deaths are as the trace reports them.",
    frees: "Deaths are only frees: an object may have been unreachable well before.",
  }[basis];
}

function LifetimeTable({ report }: { report: Lifetimes }) {
  const [by, setBy] = useState("sites");
  const lifetime = (title: string, key: "p50" | "p90") => ({
    title,
    numeric: true,
    cell: (row: LifetimeGroup) => row.lifetime_bytes && formatSize(row.lifetime_bytes[key]),
  });
  return (
    <>
      <Grouping value={by} onChange={setBy} />
      <Table
        rows={by === "sites" ? report.sites : report.types}
        leftOut={by === "sites" ? report.sites_left_out : report.types_left_out}
        columns={[
          { title: "Name", cell: (row) => printable(row.name) || "(not given)" },
          { title: "Objects", numeric: true, cell: (row) => formatCount(row.objects) },
          { title: "Allocated", numeric: true, cell: (row) => formatSize(row.bytes) },
          lifetime("Median lifetime", "p50"),
          lifetime("90th percentile", "p90"),
          { title: "Survivors", numeric: true, cell: (row) => formatCount(row.survivors.objects) },
          {
            title: `Outlive a nursery of ${formatSize(report.nursery_size)}`,
            numeric: true,
            cell: ({ nursery: { share_of_bytes: share } }) =>
              share !== null && <Bar share={share}>{formatShare(share)}</Bar>,
          },
        ]}
      />
    </>
  );
}

function LifetimeCards({ report }: { report: Lifetimes }) {
  const { trace } = useSession();
  const survival = report.survival.filter((point) => point.age_bytes > 0);
  const whose =
    trace.processCount > 1
      ? `${processName(trace.processes[report.process], report.process)}. `
      : "";
  const doubts = [...report.doubts];
  if (report.faulty_objects > 0) {
    doubts.push(
      `${counted(report.faulty_objects, "object")} used after death or freed while reachable: see telltale lifetimes.`,
    );
  }
  return (
    <>
      {doubts.length > 0 && <pre class="warning wide">{doubts.map(printable).join("\n")}</pre>}
      <Card title="Survival" note={whose + describeBasis(report)}>
        <Chart
          description="The share of objects still alive at each age"
          x={{ ...sizeAxis("Age, in bytes allocated"), log: true }}
          y={shareAxis("Still alive")}
          at={survival.map((point) => point.age_bytes)}
          lines={[
            { label: "Bytes", values: survival.map((point) => point.share_of_bytes) },
            {
              label: "Objects",
              values: survival.map((point) => point.share_of_objects),
              dashed: true,
            },
          ]}
        />
      </Card>
      <Card
        title="Live size"
        note={`No heap smaller than ${formatSize(report.peak.live_bytes)} would have done.`}
      >
        <Chart
          description="Live bytes as allocation goes on"
          x={sizeAxis("Allocated so far")}
          y={sizeAxis("Live")}
          at={report.live.map((point) => point.allocated_bytes)}
          lines={[
            { label: "Live", values: report.live.map((point) => point.live_bytes), filled: true },
          ]}
        />
      </Card>
      <Card
        title="Lifetimes"
        note="A lifetime is the bytes allocated between an object's birth and its death."
        wide
      >
        <LifetimeTable report={report} />
      </Card>
    </>
  );
}

export function Heap() {
  const heap = useAnalysis<HeapReport>("heap");
  const lifetimes = useAnalysis<Lifetimes>("lifetimes");
  return (
    <main class="cards">
      {heap.applies ? (
        <>
          <Awaited answer={heap}>{(report) => <Profiles report={report} />}</Awaited>
          <FlameGraph />
          <Awaited answer={lifetimes}>{(report) => <LifetimeCards report={report} />}</Awaited>
        </>
      ) : (
        <Card title="Heap" wide>
          <Empty>
            This trace has no allocations. Record with <code>--probe malloc</code> or{" "}
            <code>--probe lua</code>, or emit the events of <code>telltale/heap.h</code> from your
            runtime.
          </Empty>
        </Card>
      )}
    </main>
  );
}
