// What the selected span's thread was doing.
import { useAnswer } from "../api/hooks";
import type { Trace, TraceEvent } from "../api/types";
import { BreakdownTable } from "../Breakdown";
import { Awaited } from "../parts";
import { Prose } from "../Remarks";

/** It takes a span of the program's, in a trace with the states of threads. */
export function hasBreakdown(trace: Trace, event: TraceEvent): boolean {
  const watched = trace.types.some((type) => type.name === "os.state");
  return watched && event.duration > 0 && !event.type.startsWith("os.");
}

export function SpanBreakdown({ span }: { span: TraceEvent }) {
  const { stream, time, duration } = span;
  const answer = useAnswer("breakdown", { stream, from: time, to: time + duration });
  return (
    <section class="breakdown" aria-label="Breakdown">
      <Awaited answer={answer}>
        {({ breakdown }) => (
          <>
            <Prose text={breakdown.text} />
            <BreakdownTable of={breakdown} />
          </>
        )}
      </Awaited>
    </section>
  );
}
