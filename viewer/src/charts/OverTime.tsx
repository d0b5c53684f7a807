// Charts over the whole trace, drawn from the timeline's own summaries.
import { useContext, useState } from "preact/hooks";
import { linkToMoment } from "../address";
import { canAsk, isReport } from "../api/client";
import { useAnswer, useSession } from "../api/hooks";
import { type Level, unpackLevels, unpackMarks } from "../api/marks";
import type { Charts, Series, Trace } from "../api/types";
import { formatDuration, formatSize, formatTime, printable, processName } from "../format";
import { Awaited, Choice, Empty } from "../parts";
import { useTheme } from "../theme";
import { type Axis, durationAxis, sizeAxis } from "./axes";
import { Chart, type Line } from "./Chart";
import { ZoomContext } from "./zoom";

const canChart = (process: number) => canAsk("charts", { process });

/** A report has only the whole run's, which its charts enlarge. */
function useCharts(process: number | undefined) {
  const { chartsReady } = useSession().status;
  const [zoom] = useContext(ZoomContext);
  const [from, to] = (!isReport && zoom) || [];
  return useAnswer("charts", chartsReady && process !== undefined ? { process, from, to } : null);
}

/** It marks what one process lacks or, without `process`, what any does. */
export function useTimeAxis(process?: number): Axis & { range: [number, number] } {
  const { trace } = useSession();
  const [[from, to] = [trace.start, trace.end]] = useContext(ZoomContext);
  const length = Math.max(1, to - from);
  const format = from > length ? (time: number) => formatTime(time, length / 100) : formatDuration;
  const missing = trace.processes.flatMap((one, id) => ((process ?? id) === id ? one.missing : []));
  return { label: "Time", format, range: [from, from + length], missing };
}

/** Goes to a twentieth of the trace, around `time`. */
export function linkToTime(trace: Trace, time: number, process?: number): string {
  const length = (trace.end - trace.start) / 40;
  return linkToMoment(time - length / 2, length, { process });
}

export function PausesOverTime() {
  const { trace } = useSession();
  const theme = useTheme();
  const x = useTimeAxis();
  const any = trace.processes.findIndex((_, id) => canChart(id));
  const chart = (charts: Charts) => {
    const pauses = unpackMarks(charts.pauses);
    const go = (index: number) => {
      const pause = pauses[index];
      if (!pause) return;
      const process = trace.streams[pause.name]?.process;
      location.hash = linkToMoment(pause.time, pause.duration, { process, pause: pause.time });
    };
    const values = pauses.map((pause) => pause.duration);
    return (
      <Chart
        description="The length of pauses over time"
        x={x}
        y={durationAxis("Pause")}
        at={pauses.map((pause) => pause.time)}
        lines={[{ label: "Pause", values, style: "spikes", colour: theme.pause }]}
        onPick={isReport ? undefined : go}
      />
    );
  };
  return <Awaited answer={useCharts(Math.max(0, any))}>{chart}</Awaited>;
}

/** Three points a cell, its extremes and its last level, so that a sawtooth keeps its teeth. */
function sampled(levels: Level[], cells: number[], step: number): (number | null)[] {
  let next = 0;
  let last: number | null = null;
  return cells.flatMap((cell) => {
    const level = levels[next];
    if (!level || level.time >= cell + step) return [last, last, last];
    next++;
    const rising = level.last - level.low > level.high - level.last;
    last = level.last;
    return rising ? [level.low, level.high, last] : [level.high, level.low, last];
  });
}

interface Pick {
  label: string;
  series: Series;
  look?: Partial<Line>;
}

function wholeHeap(all: Series[]): Pick[] {
  const find = (type: string, field: string) =>
    all.find((one) => one.type === type && one.field === field && !one.subject && one.high > 0);
  const used = find("gc.heap", "used");
  const committed = find("gc.heap", "committed");
  const limit = find("gc.heap", "limit");
  const near = limit && limit.high < 4 * (committed ?? used ?? limit).high;
  const picks = [
    { label: "Used", series: used, look: { filled: true } },
    { label: "Committed", series: committed },
    { label: "Resident", series: find("gc.resident", "size"), look: { dashed: true } },
    { label: "Limit", series: near ? limit : undefined, look: { dashed: true } },
  ];
  return picks.flatMap(({ series, ...rest }) => (series ? [{ series, ...rest }] : []));
}

const mostSpaces = 12;

function spaces(all: Series[]): Pick[] {
  return all
    .filter((one) => one.type === "gc.heap" && one.subject && one.field === "used" && one.high > 0)
    .sort((a, b) => b.high - a.high)
    .slice(0, mostSpaces)
    .map((series, index) => ({
      label: printable(series.subject),
      series,
      look: { dashed: index >= mostSpaces / 2 },
    }));
}

export const hasSpaces = (trace: Trace) =>
  trace.processes.some((process) => spaces(process.series).length > 0);

function SizesChart(props: { charts: Charts; picks: Pick[]; process: number }) {
  const { trace } = useSession();
  const { step, lanes } = props.charts;
  const x = useTimeAxis(props.process);
  const first = Math.floor(x.range[0] / step);
  const count = Math.floor(x.range[1] / step) - first + 1;
  const cells = Array.from({ length: count }, (_, index) => (first + index) * step);
  const at = cells.flatMap((cell) => [cell, cell + step / 3, cell + (2 * step) / 3]);
  const lines = props.picks.map(({ label, series, look }): Line => {
    const levels = unpackLevels(lanes.find(({ lane }) => lane === series.lane)?.marks ?? []);
    return { label, values: sampled(levels, cells, step), style: "steps", ...look };
  });
  const go = (index: number) => {
    location.hash = linkToTime(trace, at[index] ?? 0, props.process);
  };
  return (
    <Chart
      description="The size of the heap over time"
      x={x}
      y={sizeAxis("Size")}
      at={at}
      lines={lines}
      onPick={isReport ? undefined : go}
    />
  );
}

/** A process that records only its spaces has those shown in place of its whole heap. */
export function HeapOverTime({ bySpace = false }) {
  const { trace, status } = useSession();
  const [chosen, choose] = useState("");
  const candidates = trace.processes
    .map((process, id) => {
      const whole = bySpace ? [] : wholeHeap(process.series);
      const picks = whole[0]?.label === "Used" ? whole : [...spaces(process.series), ...whole];
      return { id, picks, name: processName(process, id) };
    })
    .filter(({ id, picks }) => picks.length > 0 && canChart(id))
    .sort((a, b) => (b.picks[0]?.series.high ?? 0) - (a.picks[0]?.series.high ?? 0));
  const current = candidates.find(({ id }) => String(id) === chosen) ?? candidates[0];
  const charts = useCharts(current?.id);
  if (!current && status.chartsReady) {
    return (
      <Empty>
        No heap sizes were recorded. Emit <code>gc.heap</code> after each collection.
      </Empty>
    );
  }
  return (
    <>
      <Choice
        label="Process"
        options={candidates.map(({ id, name }) => [String(id), name])}
        value={String(current?.id)}
        onChange={choose}
      />
      {current && (
        <p class="note">
          At most:{" "}
          {current.picks
            .map(({ label, series }) => `${label} ${formatSize(series.high)}`)
            .join(", ")}
          .
        </p>
      )}
      <Awaited answer={charts}>
        {(value) =>
          current && <SizesChart charts={value} picks={current.picks} process={current.id} />
        }
      </Awaited>
    </>
  );
}
