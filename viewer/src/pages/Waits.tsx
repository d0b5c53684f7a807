// The Parallel page's cards on who held up whom.
import { linkTo } from "../address";
import { isReport } from "../api/client";
import { useSession } from "../api/hooks";
import type { Profile, Rank } from "../api/profile";
import { formatDuration, printable, processName } from "../format";
import { Card, Moment } from "../parts";
import { type Column, type Figure, Table } from "../Table";

function useRankColumn(): Column<{ process: number }> {
  const { processes } = useSession().trace;
  const nameOf = ({ process }: { process: number }) => processName(processes[process], process);
  return {
    title: "Rank",
    key: nameOf,
    cell: (row) => (
      <Moment href={linkTo("timeline", { process: row.process })}>{nameOf(row)}</Moment>
    ),
  };
}

export function Outliers({ imbalance }: { imbalance: Profile["imbalance"] }) {
  const rank = useRankColumn();
  if (!imbalance?.outliers.length) return null;
  return (
    <Card
      title="Outliers"
      note={`The median rank is busy for ${formatDuration(imbalance.median_busy_ns)}.`}
    >
      <Table
        rows={imbalance.outliers}
        columns={[rank, { title: "Busy", value: (row) => row.busy_ns, format: formatDuration }]}
      />
    </Card>
  );
}

export function Waiting({ profile }: { profile: Profile }) {
  const rank = useRankColumn();
  const time = (title: string, key: keyof Profile["waiting"] | "caused_ns"): Figure<Rank> | false =>
    profile.ranks.some((row) => row[key] > 0) && {
      title,
      value: (row) => row[key],
      format: formatDuration,
    };
  const columns = [
    time("Late sender", "late_sender_ns"),
    time("Late receiver", "late_receiver_ns"),
    time("In collectives", "collective_wait_ns"),
    time("Others waited for it", "caused_ns"),
  ];
  if (!columns.some(Boolean)) return null;
  return (
    <Card title="Waiting">
      <Table
        rows={[...profile.ranks].sort((a, b) => b.caused_ns - a.caused_ns)}
        columns={[rank, ...columns]}
      />
    </Card>
  );
}

export function CriticalPath({ path }: { path: Profile["critical_path"] }) {
  const rank = useRankColumn();
  if (path.length_ns === 0) return null;
  const time: Figure<{ time_ns: number }> = {
    title: "Time",
    value: (row) => row.time_ns,
    format: formatDuration,
    whole: path.length_ns,
  };
  const note = (
    <>
      {formatDuration(path.length_ns)} long.{" "}
      {!isReport && <a href={linkTo("timeline", { path: 1 })}>Show it on the timeline</a>}
    </>
  );
  return (
    <Card title="Critical path" note={note}>
      <Table rows={path.ranks} first={5} columns={[rank, time]} />
      <Table
        rows={path.spans}
        columns={[
          {
            title: "On the path",
            cell: ({ name, before }) =>
              printable(name ?? (before === null ? "outside any span" : `before ${before}`)),
          },
          time,
        ]}
      />
    </Card>
  );
}
