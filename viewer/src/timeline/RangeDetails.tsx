// The statistics of the selected range.
import { useEffect, useState } from "preact/hooks";
import { askJob, messageOf } from "../api/client";
import type { Answer } from "../api/hooks";
import type { LevelTally, Tallies, Tally } from "../api/types";
import {
  counted,
  formatCount,
  formatDuration,
  formatQuantity,
  formatTime,
  printable,
} from "../format";
import { Awaited } from "../parts";
import { type Figure, Table } from "../Table";
import type { Board } from "./Board";
import { type Row, sourcesOf } from "./layout";
import { inRange, type Range } from "./scene";

function Events({ board, tallies }: { board: Board; tallies: Tally[] }) {
  const goTo = async (tally: Tally) => {
    await board.lookUp("event", { ...tally.longestAt }, true);
    board.zoomToSelection();
  };
  return (
    <Table
      rows={tallies}
      first={50}
      columns={[
        { title: "Name", cell: (row) => printable(row.title) + (row.open ? " (open)" : "") },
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
          whole: tallies[0]?.total ?? 0,
        },
      ]}
    />
  );
}

function Levels({ levels }: { levels: LevelTally[] }) {
  const quantity = (title: string, key: "least" | "mean" | "most"): Figure<LevelTally> => ({
    title,
    value: (row) => row[key],
    format: (value, row) => printable(formatQuantity(value, row.unit)),
  });
  return (
    <Table
      rows={levels}
      first={50}
      columns={[
        { title: "Counter", cell: (row) => printable(`${row.type} ${row.subject} ${row.field}`) },
        { title: "Samples", value: (row) => row.count, format: formatCount },
        quantity("Minimum", "least"),
        quantity("Mean", "mean"),
        quantity("Maximum", "most"),
      ]}
    />
  );
}

const draws = (row: Row, { process, type, subject, field }: LevelTally) =>
  row.sort === "counter" &&
  row.process === process &&
  row.series.some((one) => one.type === type && one.subject === subject && one.field === field);

function lacksEvents({ trace, pictures }: Board, row: Row, { from, to }: Range): boolean {
  const drawn = row.sort === "heading" ? undefined : pictures.rows.get(row.source);
  if (drawn?.absences.some((gap) => gap.why !== "pending" && gap.from < to && gap.to >= from))
    return true;
  const missing = trace.processes[row.process]?.missing ?? [];
  return missing.some((time, at) => at % 2 === 0 && time < to && (missing[at + 1] ?? 0) >= from);
}

export function RangeDetails({ board, range }: { board: Board; range: Range }) {
  const [answer, setAnswer] = useState<Answer<Tallies>>({});
  const rows = board.layout.all.filter((row) => row.sort !== "heading" && inRange(range, row));
  const sources = sourcesOf(rows).join(",");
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
  const tables = ({ events, levels: all }: Tallies) => {
    const levels = all.filter((level) => rows.some((row) => draws(row, level)));
    const lacking = rows.some((row) => lacksEvents(board, row, range));
    return (
      <>
        {lacking && <p class="warning">Events are missing from this range.</p>}
        {events.length > 0 && <Events board={board} tallies={events} />}
        {levels.length > 0 && <Levels levels={levels} />}
        {!lacking && events.length + levels.length === 0 && (
          <p class="note">There are no events here.</p>
        )}
      </>
    );
  };
  const length = range.to - range.from;
  return (
    <>
      <h2>
        {formatDuration(length)}{" "}
        <span class="note">
          from {formatTime(range.from, length / 100)}, in {counted(rows.length, "row")}
        </span>
      </h2>
      {!ranging && <Awaited answer={answer}>{tables}</Awaited>}
    </>
  );
}
