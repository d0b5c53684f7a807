// The Heap page's cards that need the references between objects.
import type { RetainerNode, Retainers, Simulation } from "../api/heap";
import { useAnalysis } from "../api/hooks";
import { sizeAxis } from "../charts/axes";
import { Chart } from "../charts/Chart";
import { counted, formatCount, formatSize, printable } from "../format";
import { Awaited, Card, Folded } from "../parts";
import { Table } from "../Table";

function Level({ tree, parent }: { tree: RetainerNode[]; parent?: RetainerNode }) {
  const children = tree.filter((one) => one.parent === (parent?.node ?? 0));
  const rest = (parent?.children ?? 0) - children.length;
  const describe = ({ retained, path, type, objects }: RetainerNode) => (
    <>
      <strong>{formatSize(retained)}</strong> {printable(path)}{" "}
      <span class="note">
        {type && `${printable(type)}, `}
        {counted(objects, "object")}
      </span>
    </>
  );
  return (
    <ul class="tree">
      {children.map((child) => (
        <li key={child.node}>
          {child.children === 0 ? (
            describe(child)
          ) : (
            <Folded title={describe(child)}>
              <Level tree={tree} parent={child} />
            </Folded>
          )}
        </li>
      ))}
      {rest > 0 && (
        <li class="note">
          {formatCount(rest)} more, which the SQL table <code>retained</code> lists
        </li>
      )}
    </ul>
  );
}

function Cards({ summary, bytes, doubts = [], retainers = [], tree = [] }: Retainers) {
  if (summary === null) return null;
  return (
    <>
      <Card title="Largest retainers" note={printable(summary)}>
        {doubts.length > 0 && (
          <p class="warning">This may be wrong: {printable(doubts.join("; "))}.</p>
        )}
        <Table
          rows={retainers}
          columns={[
            { title: "Path", cell: (row) => printable(row.path) },
            { title: "Objects", value: (row) => row.objects, format: formatCount },
            { title: "Retains", value: (row) => row.retained, format: formatSize, whole: bytes },
          ]}
        />
      </Card>
      <Card title="Retainer tree" note="Under each object is all that would die with it.">
        <Level tree={tree} />
      </Card>
    </>
  );
}

export function RetainerCards({ process }: { process: number }) {
  const answer = useAnalysis("retainers", { process });
  return answer.applies ? (
    <Awaited answer={answer}>{(found) => <Cards {...found} />}</Awaited>
  ) : null;
}

function Sweep({ advice, caveats, runs }: Simulation) {
  return (
    <>
      <p class="note">{printable([advice, ...caveats].join(" "))}</p>
      <Chart
        description="What a generational collector would cost, by the size of its nursery"
        x={{ ...sizeAxis("Nursery"), log: true }}
        y={sizeAxis("Bytes")}
        at={runs.map((run) => run.nursery_bytes ?? 0)}
        lines={[
          { label: "Traced", values: runs.map((run) => run.traced_bytes) },
          { label: "Promoted", values: runs.map((run) => run.promoted_bytes), dashed: true },
        ]}
      />
    </>
  );
}

export function SimulationCard({ process }: { process: number }) {
  const answer = useAnalysis("simulate", { process });
  if (!answer.applies) return null;
  return (
    <Card title="Under a generational collector" wide>
      <Awaited answer={answer}>{(sweep) => <Sweep {...sweep} />}</Awaited>
    </Card>
  );
}
