// Where each thread was when its process died, or is while it runs.
import { linkToMoment } from "../address";
import { useAnswer, useSession } from "../api/hooks";
import type { OpenSpan } from "../api/types";
import { counted, formatDuration, printable, processName } from "../format";
import { Awaited, Card, Moment } from "../parts";

const mostProcesses = 8;
const deepestIndent = 12;

function OpenSpans({ spans }: { spans: OpenSpan[] }) {
  const { trace } = useSession();
  const threads = new Map<number, OpenSpan[]>();
  for (const span of spans) {
    const own = threads.get(span.stream) ?? [];
    if (own.push(span) === 1) threads.set(span.stream, own);
  }
  const link = ({ time, duration, sequence, stream }: OpenSpan) =>
    linkToMoment(time, duration, { event: `${time}_${sequence}`, on: trace.streams[stream]?.key });
  return [...threads].map(([stream, own]) => (
    <ul key={stream} class="tree" aria-label={printable(own[0]?.thread || `Stream ${stream}`)}>
      <li class="note">{printable(own[0]?.thread || `Stream ${stream}`)}</li>
      {own.map((span, depth) => (
        <li key={depth} style={{ marginLeft: `${Math.min(depth + 1, deepestIndent)}em` }}>
          <Moment href={link(span)}>{printable(span.title)}</Moment>{" "}
          <span class="note">for {formatDuration(span.duration)}</span>
        </li>
      ))}
    </ul>
  ));
}

const fates: Record<string, string> = {
  recovered: "died before it ended its recording",
  missing: "did not end its recording, and its last events are missing",
  running: "is still running",
};

export function Unfinished() {
  const { processes } = useSession().trace;
  const ids = [...processes.keys()].filter((id) => (processes[id]?.ending ?? "") in fates);
  const answer = useAnswer("open", ids.length > 0 ? {} : null);
  if (ids.length === 0) return null;
  const describe = (id: number, spans: OpenSpan[]) => (
    <div key={id}>
      <p class={processes[id]?.ending === "running" ? "note" : "warning"}>
        {processName(processes[id], id)} {fates[processes[id]?.ending ?? ""]}.
      </p>
      <OpenSpans spans={spans.filter((span) => span.process === id)} />
    </div>
  );
  return (
    <Card title="Unfinished" wide>
      <Awaited answer={answer}>
        {({ spans }) => {
          const inSpans = new Set(spans.map((span) => span.process));
          const first = [...ids].sort((a, b) => Number(inSpans.has(b)) - Number(inSpans.has(a)));
          return first.slice(0, mostProcesses).map((id) => describe(id, spans));
        }}
      </Awaited>
      {ids.length > mostProcesses && (
        <p class="note">
          And {counted(ids.length - mostProcesses, "other process", "other processes")}.
        </p>
      )}
    </Card>
  );
}
