import { useState } from "preact/hooks";
import { canAsk, isReport } from "../api/client";
import type { HeapProfile, HeapReport, LifetimeGroup, Lifetimes, Stacks } from "../api/heap";
import { useAnalysis, useSession } from "../api/hooks";
import { shareAxis, sizeAxis } from "../charts/axes";
import { Chart } from "../charts/Chart";
import { Flame } from "../charts/Flame";
import { linkToTime, useTimeAxis } from "../charts/OverTime";
import { counted, formatCount, formatShare, formatSize, printable, processName } from "../format";
import { Awaited, Card, Choice, Empty, Figures, Guard } from "../parts";
import { Limits, Remarks } from "../Remarks";
import { type Figure, Table } from "../Table";
import { RetainerCards, SimulationCard } from "./Retainers";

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
      x={useTimeAxis(profile.process)}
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
          { title: "Name", cell: (row) => printable(row.name ?? "") || "(not given)" },
          { title: "Allocated", value: (row) => row.allocated.bytes, format: formatSize },
          { title: "At the end", value: (row) => row.at_end.bytes, format: formatSize },
          {
            title: "At the peak",
            value: (row) => row.at_peak.bytes,
            format: formatSize,
            whole: profile.at_peak.bytes,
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

function ProfileCards({ profile }: { profile: HeapProfile }) {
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
      <Card title="Allocated and not yet freed">
        <LiveBytes profile={profile} />
      </Card>
      <Card title="Who holds it">
        <Holders profile={profile} />
      </Card>
    </>
  );
}

const weights = ["peak", "end", "allocated"] as const;

function FlameGraph({ profile }: { profile: HeapProfile }) {
  const { process, stack_interval_bytes: interval } = profile;
  const [chosen, choose] = useState("");
  const weight = weights.find((one) => one === chosen) ?? "peak";
  const graph = (stacks: Stacks) => {
    if (stacks.total === 0) return <Empty>Nothing was held then.</Empty>;
    const leftOut = stacks.stacks_left_out;
    return (
      <>
        <Flame stacks={stacks} />
        {leftOut && <p class="note">The lightest {counted(leftOut, "stack")} are shown as one.</p>}
      </>
    );
  };
  return (
    <Card
      title="Flame graph"
      note={!!interval && interval > 1 && "Its sizes are estimates, from sampled stacks."}
      wide
    >
      <Choice
        label="Bytes"
        options={[
          ["peak", "held at the peak"],
          ["end", "held at the end"],
          ["allocated", "allocated in all"],
        ]}
        value={weight}
        onChange={choose}
      />
      <Awaited answer={useAnalysis(`stacks-${weight}`, { process })}>{graph}</Awaited>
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
  const lifetime = (title: string, key: "p50" | "p90"): Figure<LifetimeGroup> => ({
    title,
    value: (row) => row.lifetime_bytes?.[key],
    format: formatSize,
  });
  return (
    <>
      <Grouping value={by} onChange={setBy} />
      <Table
        rows={by === "sites" ? report.sites : report.types}
        leftOut={by === "sites" ? report.sites_left_out : report.types_left_out}
        columns={[
          { title: "Name", cell: (row) => printable(row.name ?? "") || "(not given)" },
          { title: "Objects", value: (row) => row.objects, format: formatCount },
          { title: "Allocated", value: (row) => row.bytes, format: formatSize },
          lifetime("Median lifetime", "p50"),
          lifetime("90th percentile", "p90"),
          { title: "Survivors", value: (row) => row.survivors.objects, format: formatCount },
          {
            title: `Outlive a nursery of ${formatSize(report.nursery_size)}`,
            value: (row) => row.nursery.share_of_bytes,
            format: formatShare,
            whole: 1,
          },
        ]}
      />
    </>
  );
}

function LifetimeCards({ report, said }: { report: Lifetimes; said: HeapReport }) {
  const survival = report.survival.filter((point) => point.age_bytes > 0);
  const doubts = [...report.doubts];
  if (report.faulty_objects > 0) {
    doubts.push(
      `${counted(report.faulty_objects, "object")} used after death or freed while reachable: see telltale lifetimes.`,
    );
  }
  return (
    <>
      <Limits
        of={[...report.coverage, ...report.unseen].filter(
          (limit) => !said.coverage.some(({ text }) => text === limit.text),
        )}
      />
      {doubts.length > 0 && <pre class="warning wide">{doubts.map(printable).join("\n")}</pre>}
      <Card title="Survival" note={describeBasis(report)}>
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

function ProcessCards({ report }: { report: HeapReport }) {
  const { trace } = useSession();
  const [chosen, choose] = useState("");
  const profiles = report.processes.filter(({ process }) => canAsk("lifetimes", { process }));
  const profile = profiles.find(({ process }) => String(process) === chosen) ?? profiles[0];
  const lifetimes = useAnalysis("lifetimes", profile ? { process: profile.process } : null);
  if (!profile) return <Remarks result={report} />;
  const { process } = profile;
  return (
    <>
      {profiles.length > 1 && (
        <div class="wide">
          <Choice
            label="Process"
            options={profiles.map((one) => [
              String(one.process),
              processName(trace.processes[one.process], one.process),
            ])}
            value={String(process)}
            onChange={choose}
          />
        </div>
      )}
      <Remarks result={report} process={process} />
      <Guard key={process}>
        <ProfileCards profile={profile} />
      </Guard>
      <RetainerCards process={process} />
      <FlameGraph profile={profile} />
      <Awaited answer={lifetimes}>
        {(value) => <LifetimeCards report={value} said={report} />}
      </Awaited>
      <SimulationCard process={process} />
    </>
  );
}

export function Heap() {
  const heap = useAnalysis("heap");
  return (
    <main class="cards">
      {heap.applies ? (
        <Awaited answer={heap}>{(report) => <ProcessCards report={report} />}</Awaited>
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
