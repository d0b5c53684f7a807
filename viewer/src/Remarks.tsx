// What a report says before its figures: its findings, and what its trace cannot vouch for.
import { useSession } from "./api/hooks";
import type { Finding, Result, Unseen } from "./api/report";
import type { Trace } from "./api/types";
import { linkToTime } from "./charts/OverTime";
import { printable, processName } from "./format";
import { Card, Moment } from "./parts";

/** Text in which `backquotes` mark code. */
export function Prose({ text }: { text: string }) {
  return printable(text)
    .split("`")
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

function whose(trace: Trace, { process, text }: Unseen): string {
  if (process === null || trace.processCount === 1) return "";
  const name = processName(trace.processes[process], process);
  return text.startsWith(`${name} `) ? "" : `${name}: `;
}

/** `linkOf` may know a better place for a finding than the moment that it names. */
export function Findings<Each extends Finding>(props: {
  findings: Each[];
  linkOf?: (finding: Each) => string | undefined;
}) {
  const { trace } = useSession();
  const claim = (finding: Each) => {
    const text = <Prose text={finding.text} />;
    if (finding.time_ns === null) return text;
    const moment = linkToTime(trace, finding.time_ns - trace.origin, finding.process ?? undefined);
    return <Moment href={props.linkOf?.(finding) ?? moment}>{text}</Moment>;
  };
  return (
    <ul class="findings">
      {props.findings.map((finding) => (
        <li key={finding}>
          {whose(trace, finding)}
          {claim(finding)}
          <p class="note">
            <Prose text={finding.advice} />
          </p>
        </li>
      ))}
    </ul>
  );
}

export function Limits({ of }: { of: Unseen[] }) {
  const { trace } = useSession();
  if (of.length === 0) return null;
  return (
    <ul class="warning wide limits" aria-label="What the trace lacks">
      {of.map((limit) => (
        <li key={limit}>
          {whose(trace, limit)}
          <Prose
            text={`${limit.text.replace(/^./, (first) => first.toUpperCase())} ${limit.advice}`}
          />
        </li>
      ))}
    </ul>
  );
}

/** With `process`, what concerns only others is left out. */
export function Remarks({ result, process }: { result: Result; process?: number }) {
  const concerns = (remark: Unseen) =>
    process === undefined || remark.process === null || remark.process === process;
  const findings = result.findings.filter(concerns);
  return (
    <>
      {findings.length > 0 && (
        <Card title="Findings" wide>
          <Findings findings={findings} />
        </Card>
      )}
      <Limits of={[...result.coverage, ...result.unseen].filter(concerns)} />
    </>
  );
}
