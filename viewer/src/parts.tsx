// The pieces that pages are made of.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { isReport } from "./api/client";
import type { Answer } from "./api/hooks";
import { formatCount } from "./format";

export function Card(props: {
  title: string;
  note?: ComponentChildren;
  wide?: boolean;
  children: ComponentChildren;
}) {
  return (
    <section class={props.wide ? "card wide" : "card"} aria-label={props.title}>
      <h2>{props.title}</h2>
      {props.note && <p class="note">{props.note}</p>}
      {props.children}
    </section>
  );
}

/** Those whose value is missing are left out. */
export function Figures({ of }: { of: [label: string, value: string | undefined | false][] }) {
  return (
    <dl class="figures wide">
      {of
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Says what is missing, and what to record to have it. */
export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

export function Awaited<T>(props: {
  answer: Answer<T>;
  children: (value: T) => ComponentChildren;
}) {
  const { value, error } = props.answer;
  if (error !== undefined) return <pre class="warning wide">{error}</pre>;
  if (value === undefined) return <p class="empty wide busy">Working it out…</p>;
  return <>{props.children(value)}</>;
}

/** A link into the timeline, which a report does not have. */
export function Moment({ href, children }: { href: string; children: ComponentChildren }) {
  return isReport ? children : <a href={href}>{children}</a>;
}

/** A share of the cell's width, beside its figure. */
export function Bar({ share, children }: { share: number; children: ComponentChildren }) {
  return (
    <span class="bar">
      <span>{children}</span>
      <i>
        <i style={{ width: `${Math.min(100, share * 100 || 0)}%` }} />
      </i>
    </span>
  );
}

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  numeric?: boolean;
}

export function Table<Row>(props: {
  rows: Row[];
  columns: (Column<Row> | false)[];
  /** So many rows are shown at first. */
  first?: number;
  /** Rows that the server did not send. */
  leftOut?: number;
}) {
  const [shown, setShown] = useState(props.first ?? 10);
  const columns = props.columns.filter((column) => column !== false);
  const hidden = props.rows.length - shown;
  const alignment = (column: Column<Row>) => (column.numeric ? "numeric" : undefined);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} scope="col" class={alignment(column)}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.slice(0, shown).map((row, index) => (
            <tr key={index}>
              {columns.map((column) => (
                <td key={column.title} class={alignment(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {hidden > 0 ? (
        <button type="button" class="more" onClick={() => setShown(shown + 500)}>
          Show {formatCount(Math.min(hidden, 500))} more
        </button>
      ) : (
        !!props.leftOut && (
          <p class="note">The command's JSON has {formatCount(props.leftOut)} more.</p>
        )
      )}
    </div>
  );
}

/** Nothing unless there is more than one to choose from. */
export function Choice(props: {
  label: string;
  options: [value: string, text: string][];
  value: string;
  onChange: (value: string) => void;
}) {
  if (props.options.length < 2) return null;
  return (
    <label class="choice">
      {props.label}{" "}
      <select value={props.value} onChange={(event) => props.onChange(event.currentTarget.value)}>
        {props.options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
