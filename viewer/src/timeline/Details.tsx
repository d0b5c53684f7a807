// The panel beneath the timeline: an event, a range's statistics, or how to get either.
import { Fragment } from "preact";
import type { Field, TraceEvent } from "../api/types";
import {
  counted,
  formatCount,
  formatDuration,
  formatQuantity,
  formatTime,
  printable,
  processName,
  streamName,
} from "../format";
import type { Board } from "./Board";
import { RangeDetails } from "./RangeDetails";
import { hasBreakdown, SpanBreakdown } from "./SpanBreakdown";
import { describeOpen } from "./scene";

function fieldText({ value, unit, label, stack }: Field): string {
  if (stack) return counted(stack.length, "frame");
  if (value === null) return "none";
  const large = (unit === "bytes" || unit === "ns") && Math.abs(Number(value)) >= 1024;
  const aside = large ? formatQuantity(Number(value), unit) : label;
  return printable(`${value} ${unit}`.trimEnd() + (aside ? ` (${aside})` : ""));
}

function Pairs({ of }: { of: [string, string][] }) {
  return (
    <dl class="pairs">
      {of.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

function EventDetails({ board, event }: { board: Board; event: TraceEvent }) {
  const { trace } = board;
  const process = trace.streams[event.stream]?.process ?? 0;
  const otherName = (stream: number) => {
    const other = trace.streams[stream]?.process ?? 0;
    return other === process
      ? streamName(trace, stream)
      : processName(trace.processes[other], other);
  };
  const length = formatDuration(event.duration);
  const place: [string, string][] = [
    ["Type", printable(event.type)],
    ["Time", formatTime(event.time, 1)],
    ["Process", processName(trace.processes[process], process)],
    ["Stream", `${streamName(trace, event.stream)}, event ${formatCount(event.sequence)}`],
  ];
  if (event.shape === "span") {
    place.splice(2, 0, [
      "Duration",
      event.open ? `at least ${length}: ${describeOpen(trace, process)}` : length,
    ]);
  }
  return (
    <>
      <h2>
        {printable(event.title)} <span class="note">{printable(event.description)}</span>
      </h2>
      {event.message && (
        <p class="note">
          {event.message.isSend ? "Received" : "Sent"}{" "}
          {formatDuration(Math.abs(event.message.otherEnd.time - event.time))}{" "}
          {event.message.otherEnd.time >= event.time ? "later" : "earlier"}.{" "}
          <button type="button" class="link" onClick={() => board.followMessage()}>
            Go to {otherName(event.message.otherEnd.stream)}
          </button>{" "}
          (M)
        </p>
      )}
      <div class="columns">
        <Pairs of={place} />
        <Pairs of={event.fields.map((field) => [printable(field.name), fieldText(field)])} />
        {event.fields.map(
          ({ name, stack }) =>
            stack && (
              <ol key={name} class="stack" aria-label="Stack, innermost first">
                {stack.map((frame, depth) => (
                  <li key={depth}>{printable(frame)}</li>
                ))}
              </ol>
            ),
        )}
        {hasBreakdown(trace, event) && <SpanBreakdown span={event} />}
      </div>
    </>
  );
}

const help: [string, string][][] = [
  [
    ["W S, Ctrl+wheel", "Zoom in and out"],
    ["A D, Shift+drag", "Pan"],
    ["↑ ↓, wheel", "Scroll the rows"],
    ["0", "Show everything"],
  ],
  [
    ["Click", "Show an event's fields"],
    ["Drag", "Select a range for its statistics"],
    ["R", "Select all that is in view"],
    ["F, double click", "Zoom to the selection"],
  ],
  [
    [", .", "The previous and next event"],
    ["/", "Search"],
    ["Enter, Shift+Enter", "The next and previous match"],
    ["Esc", "Clear the selection"],
  ],
  [
    ["J K", "The next and previous row"],
    ["X", "Fold or unfold its process"],
    ["M", "A message's other end"],
    ["E", "The end of the trace"],
  ],
];

export function Details({ board }: { board: Board }) {
  const { event, range } = board;
  return (
    <section class="details" aria-label="Selection" aria-live="polite">
      {event && <EventDetails board={board} event={event} />}
      {range && <RangeDetails board={board} range={range} />}
      {!event && !range && (
        <div class="columns">
          {help.map((pairs) => (
            <Pairs key={pairs} of={pairs} />
          ))}
        </div>
      )}
    </section>
  );
}
