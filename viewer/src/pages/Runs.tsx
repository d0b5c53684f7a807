// The runs among the inputs. Every other page shows one of them.
import { canAskRun, currentRun, linkToRun } from "../api/client";
import { useSession } from "../api/hooks";
import { formatCount, formatDuration, printable } from "../format";
import { Card, Choice } from "../parts";
import { Table } from "../Table";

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

export function Runs() {
  return (
    <main class="cards">
      <Card title="Runs" wide>
        <RunTable />
      </Card>
    </main>
  );
}
