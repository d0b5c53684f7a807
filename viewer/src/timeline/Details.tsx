// The panel beneath the timeline: an event, a range's statistics, or how to get either.
import { Fragment } from "preact";
import { useEffect, useState } from "preact/hooks";
import { askJob, messageOf } from "../api/client";
import type { Answer } from "../api/hooks";
import type { Field, Tally, TraceEvent } from "../api/types";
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
import { Awaited } from "../parts";
import { Table } from "../Table";
import type { Board } from "./Board";
import { sourcesOf } from "./layout";
import { hasBreakdown, SpanBreakdown } from "./SpanBreakdown";
import type { Range } from "./scene";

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
  const length = formatDuration(event.duration);
  const place: [string, string][] = [
    ["Type", printable(event.type)],
    ["Time", formatTime(event.time, 1)],
    ["Process", processName(trace.processes[process], process)],
    ["Stream", `${streamName(trace, event.stream)}, event ${formatCount(event.sequence)}`],
  ];
  if (event.shape === "span") {
    place.splice(2, 0, ["Duration", event.open ? `at least ${length}: it never ended` : length]);
  }
  return (
    <>
      <h2>
        {printable(event.title)} <span class="note">{printable(event.description)}</span>
      </h2>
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

function Tallies({ board, tallies }: { board: Board; tallies: Tally[] }) {
  if (tallies.length === 0) return <p class="note">There are no events here.</p>;
  const most = tallies[0]?.total ?? 0;
  const goTo = async (tally: Tally) => {
    await board.lookUp("event", { ...tally.longestAt }, true);
    board.zoomToSelection();
  };
  return (
    <Table
      rows={tallies}
      first={50}
      columns={[
        { title: "Name", cell: (row) => printable(row.title) + (row.open ? " (never ended)" : "") },
        { title: "Count", value: (row) => row.count, format: formatCount },
        {
          title: "Longest",
          value: (row) => row.longest,
          format: (longest, row) => (
            <button type="button" class="link" onClick={() => goTo(row)}>
              {formatDuration(longest)}
            </button>
          ),
        },
        {
          title: "Time in the range",
          value: (row) => row.total,
          format: formatDuration,
          whole: most,
        },
      ]}
    />
  );
}

function RangeDetails({ board, range }: { board: Board; range: Range }) {
  const [answer, setAnswer] = useState<Answer<Tally[]>>({});
  const rows = board.layout.rows.slice(range.firstRow, range.lastRow + 1);
  const streams = sourcesOf(rows.filter((row) => row.sort === "stream"));
  const sources = (streams.length > 0 ? streams : sourcesOf(rows)).join(",");
  const { ranging } = board;
  useEffect(() => {
    setAnswer({});
    if (ranging) return;
    const stop = new AbortController();
    const period = { from: Math.floor(range.from), to: Math.ceil(range.to) };
    askJob("tally", period, stop.signal, sources).then(
      (value) => setAnswer({ value }),
      (error) => stop.signal.aborted || setAnswer({ error: messageOf(error) }),
    );
    return () => stop.abort();
  }, [range, ranging, sources]);
  const length = range.to - range.from;
  return (
    <>
      <h2>
        {formatDuration(length)}{" "}
        <span class="note">
          from {formatTime(range.from, length / 100)}
          {streams.length > 0 && `, in ${counted(streams.length, "stream")}`}
        </span>
      </h2>
      {!ranging && (
        <Awaited answer={answer}>{(value) => <Tallies board={board} tallies={value} />}</Awaited>
      )}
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
