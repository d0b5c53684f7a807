// The overview's cards for the spans and threads of `explain`.
import { linkToMoment } from "../address";
import type { SpanKind, Specimen, ThreadTime } from "../api/explain";
import { useSession } from "../api/hooks";
import { BreakdownTable } from "../Breakdown";
import { formatCount, formatDuration, printable, processName } from "../format";
import { Card, Moment } from "../parts";
import { type Figure, Table } from "../Table";

/** The timeline, with that span selected. */
export function linkToSpan(type: string, span: Specimen, origin: number): string {
  const time = span.time_ns - origin;
  const where = `${time}_${span.stream}_${span.duration_ns}`;
  return linkToMoment(time, span.duration_ns, { span: where, type });
}

const labelOf = (kind: SpanKind) => printable(`${kind.type} ${kind.name}`.trimEnd());

export function SpanCards({ kinds }: { kinds: SpanKind[] }) {
  const { origin } = useSession().trace;
  if (kinds.length === 0) return null;
  const longest = (length: number, { type, slowest: [span] }: SpanKind) =>
    span ? (
      <Moment href={linkToSpan(type, span, origin)}>{formatDuration(length)}</Moment>
    ) : (
      formatDuration(length)
    );
  const compared = kinds.filter((kind) => kind.slow).slice(0, 2);
  return (
    <>
      <Card title="Spans" wide>
        <Table
          rows={kinds}
          columns={[
            { title: "Span", cell: labelOf },
            { title: "Count", value: (kind) => kind.count, format: formatCount },
            { title: "Slow", value: (kind) => kind.slow_count, format: formatCount },
            { title: "Median", value: (kind) => kind.p50_ns, format: formatDuration },
            { title: "p90", value: (kind) => kind.p90_ns, format: formatDuration },
            { title: "p99", value: (kind) => kind.p99_ns, format: formatDuration },
            { title: "Longest", value: (kind) => kind.max_ns, format: longest },
            { title: "Total", value: (kind) => kind.total_ns, format: formatDuration },
          ]}
        />
      </Card>
      {compared.map((kind) => (
        <Card key={kind} title={`Slow ${labelOf(kind)}`} note="The mean time of one span.">
          {kind.slow && <BreakdownTable of={kind.slow} typical={kind.typical} />}
        </Card>
      ))}
    </>
  );
}

export function ThreadsCard({ threads }: { threads: ThreadTime[] }) {
  const { trace } = useSession();
  if (threads.length === 0) return null;
  const running = (thread: ThreadTime) => thread.states_ns.running;
  const queued = (thread: ThreadTime) => thread.states_ns.run_queue + thread.states_ns.throttled;
  const share = (title: string, time: (thread: ThreadTime) => number): Figure<ThreadTime> => ({
    title,
    value: (thread) => time(thread) / thread.watched_ns,
    format: (part) => `${Math.round(100 * part)}%`,
  });
  return (
    <Card title="Threads" wide>
      <Table
        rows={threads}
        columns={[
          trace.processCount > 1 && {
            title: "Process",
            cell: (thread) => processName(trace.processes[thread.process], thread.process),
          },
          { title: "Thread", cell: (thread) => printable(thread.name) },
          { title: "Watched", value: (thread) => thread.watched_ns, format: formatDuration },
          share("Running", running),
          share("Queued", queued),
          share("Blocked", (thread) => thread.watched_ns - running(thread) - queued(thread)),
          { title: "Runs in", cell: (thread) => printable(thread.running_in ?? "") },
          { title: "Waits in", cell: (thread) => printable(thread.waiting_in ?? "") },
        ]}
      />
    </Card>
  );
}
