import { useEffect, useRef, useState } from "preact/hooks";
import { type Address, linkToMoment, remember } from "../address";
import { askJob, messageOf } from "../api/client";
import { useAnswer, useSession } from "../api/hooks";
import type { QueryResult, SqlTable } from "../api/types";
import { counted, formatCount, formatDuration, printable } from "../format";
import { Awaited } from "../parts";
import { Limits } from "../Remarks";
import { Table } from "../Table";

type Outcome =
  | { state: "idle" | "running" | "cancelled" }
  | { state: "failed"; message: string }
  | { state: "done"; query: string; result: QueryResult; elapsed: number };

/** It outlasts a visit to another page. */
let lastOutcome: Outcome = { state: "idle" };

const firstQuery =
  "SELECT type, count(*) AS events\nFROM events\nGROUP BY type\nORDER BY events DESC";

function quotedName(table: string): string {
  const dot = table.indexOf(".");
  const parts = dot < 0 ? [table] : [table.slice(0, dot), table.slice(dot + 1)];
  return parts.map((part) => `"${part.replaceAll('"', '""')}"`).join(".");
}

function Tables({ tables, onPick }: { tables: SqlTable[]; onPick: (query: string) => void }) {
  return tables
    .filter((table) => table.rows !== 0)
    .map((table) => (
      <details key={table.name}>
        <summary>
          {printable(table.name)}
          {table.rows !== null && <span class="note">{formatCount(table.rows)}</span>}
        </summary>
        <p class="note">{printable(table.description)}</p>
        <ul>
          {table.columns.map((column) => (
            <li key={column.name}>
              <code>{printable(column.name)}</code>
              <span class="note">{printable(column.unit ?? column.type.toLowerCase())}</span>
            </li>
          ))}
        </ul>
        <button type="button" onClick={() => onPick(`FROM ${quotedName(table.name)} LIMIT 100`)}>
          First rows
        </button>
      </details>
    ));
}

function sortKey(text: string | null, numeric: boolean) {
  if (text === null || !numeric) return text;
  return /^-?\d+$/.test(text) ? BigInt(text) : Number(text.replace("inf", "Infinity"));
}

function Rows({ result }: { result: QueryResult }) {
  const { origin } = useSession().trace;
  const cell = (row: (string | null)[], index: number) => {
    const text = row[index] ?? null;
    if (text === null) return <span class="note">NULL</span>;
    if (result.columns[index] !== "_time" || !result.numeric[index]) return printable(text);
    const duration = Number(row[result.columns.indexOf("_duration")]) || 1000;
    return <a href={linkToMoment(Number(text) - origin, duration)}>{text}</a>;
  };
  return (
    <Table
      rows={result.rows}
      first={200}
      columns={result.columns.map((title, index) => ({
        title: printable(title),
        numeric: result.numeric[index],
        key: (row: (string | null)[]) => sortKey(row[index] ?? null, !!result.numeric[index]),
        cell: (row: (string | null)[]) => cell(row, index),
      }))}
    />
  );
}

function download(text: string, name: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text]));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Runs the query again, for all of its rows. */
function Saving({ query }: { query: string }) {
  const [remark, setRemark] = useState("");
  const [stop] = useState(() => new AbortController());
  useEffect(() => () => stop.abort(), []);
  const save = async (action: string, form: "csv" | "json") => {
    setRemark("Working…");
    try {
      const text = await askJob(form, {}, stop.signal, query);
      if (action === "Copy") await navigator.clipboard.writeText(text);
      else download(text, `result.${form}`);
      setRemark(action === "Copy" ? "Copied." : "");
    } catch (error) {
      setRemark(messageOf(error));
    }
  };
  return (
    <>
      <output class="note push">{remark}</output>
      {["Download", "Copy"].flatMap((action) =>
        (["csv", "json"] as const).map((form) => (
          <button key={action + form} type="button" onClick={() => save(action, form)}>
            {action} {form.toUpperCase()}
          </button>
        )),
      )}
    </>
  );
}

function describe(outcome: Outcome): string {
  if (outcome.state === "running") return "Running…";
  if (outcome.state === "cancelled") return "Cancelled.";
  if (outcome.state !== "done") return "Ctrl+Enter runs the query. Times are nanoseconds.";
  const { rows, more } = outcome.result;
  if (outcome.result.columns.length === 0) return "The last statement has no result.";
  const count = `${counted(rows.length, "row")} in ${formatDuration(outcome.elapsed)}`;
  return more ? `The first ${count}. A download or a copy has them all.` : count;
}

export function Sql({ address }: { address: Address }) {
  const tables = useAnswer("tables");
  // A query in the address is shown but never run: the link may have come from someone else.
  const [query, setQuery] = useState(address.parameters.get("query") ?? firstQuery);
  const [outcome, setOutcome] = useState(lastOutcome);
  const running = useRef<AbortController>();
  useEffect(() => () => running.current?.abort(), []);
  const edit = (text: string) => {
    setQuery(text);
    remember("sql", { query: text });
  };

  const run = async (text: string) => {
    running.current?.abort();
    const stop = new AbortController();
    running.current = stop;
    edit(text);
    setOutcome({ state: "running" });
    const start = performance.now();
    const next = await askJob("sql", {}, stop.signal, text).then(
      (result): Outcome => ({
        state: "done",
        query: text,
        result,
        elapsed: (performance.now() - start) * 1e6,
      }),
      (error): Outcome => ({ state: "failed", message: messageOf(error) }),
    );
    if (running.current !== stop) return;
    lastOutcome = stop.signal.aborted ? { state: "cancelled" } : next;
    setOutcome(lastOutcome);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run(query);
    if (event.key === "Escape") running.current?.abort();
  };

  return (
    <main class="sql">
      <section aria-label="Query">
        <textarea
          aria-label="SQL"
          rows={6}
          spellcheck={false}
          value={query}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <div class="toolbar">
          <button type="button" class="primary" onClick={() => run(query)}>
            Run
          </button>
          <button
            type="button"
            disabled={outcome.state !== "running"}
            onClick={() => running.current?.abort()}
          >
            Cancel
          </button>
          <output class="note">{describe(outcome)}</output>
          {outcome.state === "done" && outcome.result.columns.length > 0 && (
            <Saving key={outcome} query={outcome.query} />
          )}
        </div>
        {outcome.state === "failed" && (
          <pre class="warning" role="alert">
            {outcome.message}
          </pre>
        )}
        {outcome.state === "done" && (
          <Limits of={outcome.result.limits.map((text) => ({ text, advice: "", process: null }))} />
        )}
        {outcome.state === "done" && <Rows result={outcome.result} />}
      </section>
      <aside aria-label="Tables">
        <h2>Tables</h2>
        <Awaited answer={tables}>{(value) => <Tables tables={value} onPick={run} />}</Awaited>
      </aside>
    </main>
  );
}
