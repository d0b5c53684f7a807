// The runs among the inputs. Every other page shows one of them.
import { useState } from "preact/hooks";
import { canAsk, canAskRun, currentRun, linkToRun } from "../api/client";
import type { Metric, Side } from "../api/compare";
import { useAnswer, useSession } from "../api/hooks";
import { formatCount, formatDuration, formatShare, formatSize, printable } from "../format";
import { Awaited, Card, Choice } from "../parts";
import { type Column, Table } from "../Table";

export function RunChoice({ page }: { page: string }) {
  const { runs } = useSession().trace;
  const options = runs.map(({ name }, id): [string, string] => [String(id), printable(name)]);
  return (
    <Choice
      label="Run"
      options={options.filter(([id]) => canAskRun(Number(id)))}
      value={String(currentRun)}
      onChange={(id) => location.assign(linkToRun(Number(id), page))}
    />
  );
}

function RunTable() {
  const rows = useSession().trace.runs.map((run, id) => ({ id, ...run }));
  return (
    <Table
      rows={rows}
      first={20}
      columns={[
        {
          title: "Run",
          key: (run) => run.name,
          cell: ({ id, name }) =>
            canAskRun(id) ? (
              <a href={linkToRun(id, "overview")}>{printable(name)}</a>
            ) : (
              printable(name)
            ),
        },
        { title: "Command", cell: (run) => printable(run.command) },
        {
          title: "Began",
          value: (run) => run.wallStart || null,
          format: (ns) => new Date(ns / 1e6).toLocaleString("sv"),
        },
        { title: "Duration", value: (run) => run.duration, format: formatDuration },
        { title: "Processes", value: (run) => run.processCount, format: formatCount },
        { title: "Events", value: (run) => run.events, format: formatCount },
      ]}
    />
  );
}

const formats = { ns: formatDuration, bytes: formatSize, count: formatCount };

function sideColumn(title: string, of: (metric: Metric) => Side): Column<Metric> {
  const cell = (metric: Metric) => {
    const side = of(metric);
    if (!side) return <span class="note">not recorded</span>;
    return formats[metric.unit](side.mean) + (side.incomplete_runs > 0 ? " (events missing)" : "");
  };
  return { title, numeric: true, key: (metric) => of(metric)?.mean, cell };
}

const isOfType = ({ name }: Metric) => /^(count|span)\./.test(name);

function Metrics({ metrics }: { metrics: Metric[] }) {
  return (
    <Table
      rows={[...metrics].sort((a, b) => Number(isOfType(a)) - Number(isOfType(b)))}
      first={25}
      columns={[
        { title: "Metric", cell: (metric) => printable(metric.name) },
        sideColumn("A", (metric) => metric.a),
        sideColumn("B", (metric) => metric.b),
        {
          title: "Change",
          value: ({ a, b }) => (a && b && a.mean > 0 ? b.mean / a.mean - 1 : null),
          format: (change) => (change ? `${change > 0 ? "+" : ""}${formatShare(change)}` : "same"),
        },
      ]}
    />
  );
}

function SideBySide() {
  const { runs } = useSession().trace;
  const others = [...runs.keys()].filter(
    (id) => id !== currentRun && canAsk("compare", { with: id }),
  );
  const [other, choose] = useState(others[0] ?? 0);
  const nameOf = (id: number) => printable(runs[id]?.name ?? "");
  return (
    <Card
      title="Side by side"
      note={`A is ${nameOf(currentRun)} and B is ${nameOf(other)}. Single runs cannot tell a change from noise; telltale compare takes a folder of them for each side.`}
      wide
    >
      <Choice
        label="B"
        options={others.map((id) => [String(id), nameOf(id)])}
        value={String(other)}
        onChange={(id) => choose(Number(id))}
      />
      <Awaited answer={useAnswer("compare", { with: other })}>
        {({ metrics }) => <Metrics metrics={metrics} />}
      </Awaited>
    </Card>
  );
}

export function Runs() {
  return (
    <main class="cards">
      <Card title="Runs" wide>
        <RunTable />
      </Card>
      <SideBySide />
    </main>
  );
}
