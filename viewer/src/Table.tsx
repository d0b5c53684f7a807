// A table that sorts by any column.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "./format";

type Maybe<T> = T | null | undefined;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  numeric?: boolean;
  /** What it sorts by, unless its cells are plain text. */
  key?: (row: Row) => Maybe<number | bigint | string>;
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

/** A column of numbers. */
export interface Figure<Row> {
  title: string;
  value: (row: Row) => Maybe<number>;
  format: (value: number, row: Row) => ComponentChildren;
  /** Each has a bar for its share of this. */
  whole?: number;
}

function columnOf<Row>({ title, value, format, whole }: Figure<Row>): Column<Row> {
  const cell = (row: Row) => {
    const number = value(row) ?? undefined;
    if (number === undefined) return null;
    const text = format(number, row);
    return whole === undefined ? text : <Bar share={number / whole}>{text}</Bar>;
  };
  return { title, cell, numeric: true, key: value };
}

const collator = new Intl.Collator("en", { numeric: true });

/** Rows with no value come last either way. */
function sorted<Row>(rows: Row[], column: Column<Row>, descending: boolean): Row[] {
  const keyOf = column.key ?? ((row: Row) => String(column.cell(row) ?? ""));
  return [...rows].sort((first, second) => {
    const [a, b] = [keyOf(first) ?? undefined, keyOf(second) ?? undefined];
    if (a === undefined || b === undefined)
      return Number(a === undefined) - Number(b === undefined);
    const order =
      typeof a === "string" || typeof b === "string"
        ? collator.compare(String(a), String(b))
        : Number(a > b) - Number(a < b);
    return descending ? -order : order;
  });
}

export function Table<Row>(props: {
  rows: Row[];
  columns: (Column<Row> | Figure<Row> | false)[];
  /** So many rows are shown at first. */
  first?: number;
  /** Rows that the server did not send. */
  leftOut?: number;
}) {
  const [shown, setShown] = useState(props.first ?? 10);
  const [order, setOrder] = useState<{ title: string; descending: boolean }>();
  const columns = props.columns
    .filter((column) => column !== false)
    .map((column) => ("value" in column ? columnOf(column) : column));
  const by = columns.find((column) => column.title === order?.title);
  const rows = by && order ? sorted(props.rows, by, order.descending) : props.rows;
  const hidden = rows.length - shown;
  const alignment = (column: Column<Row>) => (column.numeric ? "numeric" : undefined);
  const direction = order?.descending ? "descending" : "ascending";
  const sortBy = (column: Column<Row>) => {
    const descending = column === by ? !order?.descending : !!column.numeric;
    setOrder({ title: column.title, descending });
  };
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.title}
                scope="col"
                class={alignment(column)}
                aria-sort={column === by ? direction : undefined}
              >
                <button type="button" class="sorter" onClick={() => sortBy(column)}>
                  {column.title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row, index) => (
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
