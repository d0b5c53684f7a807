// The pieces that pages are made of.
import type { ComponentChildren } from "preact";
import { useErrorBoundary, useState } from "preact/hooks";
import { isReport, messageOf } from "./api/client";
import type { Answer } from "./api/hooks";
import { printable } from "./format";

/** If drawing its children throws, it says so in their place, and all around it stands. */
export function Guard({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary((thrown) => console.error(thrown));
  if (!error) return children;
  return (
    <p class="warning wide" role="alert">
      This could not be drawn: {printable(messageOf(error))}
    </p>
  );
}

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
      <Guard>{props.children}</Guard>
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

/** Its children are made only once it is opened. */
export function Folded(props: { title: ComponentChildren; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="folded" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.title}</summary>
      {open && props.children}
    </details>
  );
}

/** Says what is missing, and what to record to have it. */
export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

/** A component of its own, so that what `draw` throws reaches the Guard around it. */
const Drawn = ({ draw }: { draw: () => ComponentChildren }) => draw();

export function Awaited<T>(props: {
  answer: Answer<T>;
  children: (value: T) => ComponentChildren;
}) {
  const { value, error } = props.answer;
  if (error !== undefined) {
    return (
      <pre class="warning wide" role="alert">
        {error}
      </pre>
    );
  }
  if (value === undefined) return <p class="empty wide busy">Working it out…</p>;
  return (
    <Guard>
      <Drawn draw={() => props.children(value)} />
    </Guard>
  );
}

/** A link into the timeline, which a report does not have. */
export function Moment({ href, children }: { href: string; children: ComponentChildren }) {
  return isReport ? children : <a href={href}>{children}</a>;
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
