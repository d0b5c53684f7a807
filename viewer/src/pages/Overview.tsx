import { linkTo, linkToMoment } from "../address";
import type { Explanation } from "../api/explain";
import type { Gc, Pause } from "../api/gc";
import { useAnalysis, useSession } from "../api/hooks";
import { HeapOverTime, PausesOverTime } from "../charts/OverTime";
import {
  formatCount,
  formatDuration,
  formatShare,
  formatSize,
  formatTime,
  printable,
  processName,
} from "../format";
import { Awaited, Card, Empty, Figures, Moment } from "../parts";
import { Findings, Limits } from "../Remarks";
import { Table } from "../Table";
import { HowToRecordGc } from "./Collector";
import { linkToSpan, SpanCards, ThreadsCard } from "./Explain";
import { ParallelGlance } from "./Parallel";
import { Unfinished } from "./Unfinished";

function AllFindings({ explanation, gc }: { explanation: Explanation; gc?: Gc }) {
  const { origin } = useSession().trace;
  const linkOf = (finding: Explanation["findings"][number]) => {
    const { time_ns: time, duration_ns: duration, stream, span, process } = finding;
    if (time === null) return;
    if (duration !== undefined && stream !== undefined) {
      return span === undefined
        ? linkToMoment(time - origin, duration, { process: process ?? undefined })
        : linkToSpan(span, { time_ns: time, duration_ns: duration, stream }, origin);
    }
    const pause = gc?.longest.find(
      (one) => one.time_ns <= time && time < one.time_ns + one.duration_ns,
    );
    return pause && linkToPause(pause, origin);
  };
  return explanation.findings.length > 0 ? (
    <Findings findings={explanation.findings} linkOf={linkOf} />
  ) : (
    <p class="note">Nothing stands out in what was recorded.</p>
  );
}

function linkToPause(pause: Pause, origin: number): string {
  const time = pause.time_ns - origin;
  return linkToMoment(time, pause.duration_ns, { process: pause.process, pause: time });
}

function partsOf(pause: Pause): string {
  const parts = pause.phases
    .filter((phase) => phase.depth === 0)
    .map((phase) => ({ name: phase.name, length: phase.duration_ns }));
  if (pause.waiting_ns) {
    parts.push({
      name: `waiting for ${pause.last_to_arrive || "threads"}`,
      length: pause.waiting_ns,
    });
  }
  if (parts.length > 0 && pause.other_ns > 0) parts.push({ name: "other", length: pause.other_ns });
  const words = parts
    .sort((a, b) => b.length - a.length)
    .slice(0, 3)
    .map(({ name, length }) => `${name} ${formatDuration(length)}`);
  if (pause.estimated) words.push("estimated");
  if (pause.open) words.push("never ended");
  if (pause.lost_events) words.push("events were lost");
  return printable(words.join(", "));
}

function LongestPauses({ gc }: { gc: Gc }) {
  const { trace } = useSession();
  return (
    <Table
      rows={gc.longest}
      columns={[
        {
          title: "Length",
          value: (pause) => pause.duration_ns,
          format: (length, pause) => (
            <Moment href={linkToPause(pause, trace.origin)}>{formatDuration(length)}</Moment>
          ),
        },
        {
          title: "At",
          value: (pause) => pause.time_ns - trace.origin,
          format: (time) => formatTime(time),
        },
        trace.processCount > 1 && {
          title: "Process",
          cell: (pause) => processName(trace.processes[pause.process], pause.process),
        },
        gc.longest.some((pause) => pause.cause) && {
          title: "Cause",
          cell: (pause) => printable(pause.cause ?? ""),
        },
        gc.longest.some(partsOf) && { title: "Spent on", cell: partsOf },
      ]}
    />
  );
}

function EventTypes() {
  const { trace } = useSession();
  return (
    <Table
      rows={trace.types}
      columns={[
        {
          title: "Type",
          key: (type) => type.name,
          cell: (type) => (
            <Moment href={linkTo("timeline", { search: type.name, find: 1 })}>
              {printable(type.name)}
            </Moment>
          ),
        },
        trace.types.some((type) => type.description) && {
          title: "Meaning",
          cell: (type) => printable(type.description),
        },
        { title: "Events", value: (type) => type.events, format: formatCount, whole: trace.events },
      ]}
    />
  );
}

export function Overview() {
  const { trace } = useSession();
  const answer = useAnalysis("gc");
  const gc = answer.value;
  const explained = useAnalysis("explain");
  const paused = gc !== undefined && gc.pauses.count > 0;
  const parallel = trace.types.some((type) => type.name.startsWith("par."));
  return (
    <main class="cards">
      <Figures
        of={[
          ["Events", formatCount(trace.events)],
          ["Duration", formatDuration(trace.end - trace.start)],
          ["Processes", trace.processCount > 1 && formatCount(trace.processCount)],
          ["Streams", formatCount(trace.streamCount)],
          ["Lost events", trace.lost > 0 && formatCount(trace.lost)],
          ["Overwritten", trace.overwritten > 0 && formatCount(trace.overwritten)],
          ["Collections", !!gc?.collections && formatCount(gc.collections)],
          ["Longest pause", paused && formatDuration(gc.pauses.max_ns)],
          ["Time paused", paused && gc.paused_share !== null && formatShare(gc.paused_share)],
          ["Allocated", !!gc?.allocated_bytes && formatSize(gc.allocated_bytes)],
        ]}
      />
      <Unfinished />
      <Card title="Findings" wide>
        <Awaited answer={explained}>
          {(value) => <AllFindings explanation={value} gc={gc} />}
        </Awaited>
      </Card>
      <Limits of={explained.value?.unseen ?? trace.coverage} />
      {trace.warnings.length > 0 && (
        <pre class="warning wide">{trace.warnings.slice(0, 8).map(printable).join("\n")}</pre>
      )}
      {answer.applies && (
        <>
          <Card title="Pauses">
            {trace.types.some((type) => type.name === "gc.pause") ? (
              <PausesOverTime />
            ) : (
              <Empty>
                No pauses were recorded. They are spans of the type <code>gc.pause</code>.
              </Empty>
            )}
          </Card>
          {trace.types.some(({ name }) => name === "gc.heap" || name === "gc.resident") && (
            <Card title="Heap">
              <HeapOverTime />
            </Card>
          )}
        </>
      )}
      {paused && (
        <Card title="Longest pauses" wide>
          <LongestPauses gc={gc} />
        </Card>
      )}
      {explained.value && <SpanCards kinds={explained.value.spans} />}
      {explained.value && <ThreadsCard threads={explained.value.threads} />}
      {parallel && <ParallelGlance />}
      <Card title="Event types" wide>
        {trace.events > 0 ? <EventTypes /> : <Empty>This trace has no events.</Empty>}
      </Card>
      {!answer.applies && (
        <Card title="Pauses and heap">
          <HowToRecordGc />
        </Card>
      )}
    </main>
  );
}
