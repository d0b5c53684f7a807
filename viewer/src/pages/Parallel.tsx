import { useState } from "preact/hooks";
import { linkTo } from "../address";
import { isReport } from "../api/client";
import { useAnalysis, useSession } from "../api/hooks";
import type { Activity, Profile, Rank } from "../api/profile";
import { countAxis, durationAxis, shareAxis } from "../charts/axes";
import { Chart, type Line } from "../charts/Chart";
import { Matrix } from "../charts/Matrix";
import { linkToTime, useTimeAxis } from "../charts/OverTime";
import {
  counted,
  formatCount,
  formatDuration,
  formatShare,
  formatSize,
  printable,
  processName,
} from "../format";
import { Awaited, Card, Choice, Empty, Figures, Folded } from "../parts";
import { Remarks } from "../Remarks";
import { Table } from "../Table";
import { lineColour, type Theme, useTheme } from "../theme";
import { CriticalPath, Outliers, Waiting } from "./Waits";

const activities: [Activity, string][] = [
  ["busy_ns", "Busy"],
  ["communicating_ns", "Communicating"],
  ["other_ns", "Other"],
  ["blocked_ns", "Blocked"],
  ["unseen_ns", "Unseen"],
  ["idle_ns", "Idle"],
];

const sumOf = (timeIn: (activity: Activity) => number) =>
  activities.reduce((sum, [activity]) => sum + timeIn(activity), 0);

/** A line for each activity that took any time. */
function activityLines(
  profile: Profile,
  theme: Theme,
  style: Line["style"],
  values: (activity: Activity) => number[],
): Line[] {
  return activities.flatMap(([activity, label], index) => {
    const colour =
      activity === "idle_ns" ? `${theme.dark ? "#59616d" : "#c3c9d1"}` : lineColour(theme, index);
    return profile[activity] > 0 ? [{ label, colour, style, values: values(activity) }] : [];
  });
}

function TimeProfile({ profile }: { profile: Profile }) {
  const { trace } = useSession();
  const { timeline } = profile;
  const start = profile.start_ns - trace.origin;
  // One more point, for the last step to run to.
  const bins = [...timeline.busy_ns.keys(), timeline.busy_ns.length - 1];
  const at = bins.map((_, index) => start + index * timeline.bin_ns);
  // Of the fullest bin, so that ranks yet to start, or already ended, leave a gap.
  const fullest = Math.max(1, ...bins.map((bin) => sumOf((each) => timeline[each][bin] ?? 0)));
  const share = (activity: Activity) => bins.map((bin) => (timeline[activity][bin] ?? 0) / fullest);
  const go = (index: number) => {
    location.hash = linkToTime(trace, at[index] ?? 0);
  };
  return (
    <Chart
      description="How all ranks spent their time, over time"
      x={useTimeAxis()}
      y={shareAxis("Share of ranks")}
      at={at}
      lines={activityLines(profile, useTheme(), "steps", share)}
      stacked
      onPick={isReport ? undefined : go}
    />
  );
}

function UsageByRank({ profile }: { profile: Profile }) {
  const numberOf = (rank: Rank) => rank.rank ?? rank.process;
  const ranks = [...profile.ranks].sort((a, b) => numberOf(a) - numberOf(b));
  const names = ranks.map((rank) => String(numberOf(rank)));
  const go = (index: number) => {
    location.hash = linkTo("timeline", { process: ranks[index]?.process });
  };
  return (
    <>
      <Chart
        description="How each rank spent its time"
        x={{
          ...countAxis("Rank"),
          format: (index) => names[index] ?? "",
          range: [-0.6, ranks.length - 0.4],
        }}
        y={durationAxis("Time")}
        at={[...ranks.keys()]}
        lines={activityLines(
          profile,
          useTheme(),
          ranks.length > 200 ? "steps" : "bars",
          (activity) => ranks.map((rank) => rank[activity]),
        )}
        stacked
        onPick={isReport ? undefined : go}
      />
      {profile.ranks_left_out && (
        <p class="note">{counted(profile.ranks_left_out, "more rank")} left out.</p>
      )}
    </>
  );
}

function Communication({ messages }: { messages: Profile["messages"] }) {
  const [measure, setMeasure] = useState("bytes");
  if (messages.matrix.length === 0) {
    return (
      <Empty>
        No messages were recorded. Record with <code>--probe mpi</code>, or emit{" "}
        <code>par.send</code> and <code>par.receive</code>.
      </Empty>
    );
  }
  return (
    <>
      <Choice
        label="Shaded by"
        options={[
          ["bytes", "bytes"],
          ["messages", "messages"],
        ]}
        value={measure}
        onChange={setMeasure}
      />
      <Matrix
        routes={messages.matrix}
        ranksPerCell={messages.ranks_per_cell}
        measure={measure === "bytes" ? "bytes" : "messages"}
      />
      <Folded title="Values">
        <Table
          rows={messages.matrix}
          columns={[
            { title: "From", value: (route) => route.sender, format: String },
            { title: "To", value: (route) => route.receiver, format: String },
            { title: "Messages", value: (route) => route.messages, format: formatCount },
            { title: "Size", value: (route) => route.bytes, format: formatSize },
          ]}
        />
      </Folded>
      {messages.matrix_left_out && (
        <p class="note">{counted(messages.matrix_left_out, "cell")} left out.</p>
      )}
    </>
  );
}

function Spans({ profile }: { profile: Profile }) {
  const most = profile.spans.reduce((longest, span) => Math.max(longest, span.exclusive_ns), 0);
  return (
    <Table
      rows={profile.spans}
      leftOut={profile.spans_left_out}
      first={13}
      columns={[
        { title: "Span", cell: (span) => printable(span.name || span.type) },
        { title: "Count", value: (span) => span.count, format: formatCount },
        { title: "Longest", value: (span) => span.max_ns, format: formatDuration },
        { title: "Inclusive", value: (span) => span.inclusive_ns, format: formatDuration },
        {
          title: "Exclusive",
          value: (span) => span.exclusive_ns,
          format: formatDuration,
          whole: most,
        },
      ]}
    />
  );
}

function MessageSizes({ messages }: { messages: Profile["messages"] }) {
  return (
    <Table
      rows={messages.sizes}
      columns={[
        {
          title: "Size",
          key: (size) => size.min_bytes,
          cell: (size) =>
            size.max_bytes === 0
              ? "empty"
              : `${formatSize(size.min_bytes)} up to ${formatSize(size.max_bytes + 1)}`,
        },
        {
          title: "Messages",
          value: (size) => size.messages,
          format: formatCount,
          whole: messages.matched + messages.unmatched_sends,
        },
      ]}
    />
  );
}

function ProfileCards({ profile }: { profile: Profile }) {
  const { trace } = useSession();
  const { imbalance, messages } = profile;
  const total = sumOf((activity) => profile[activity]);
  const unmatched = messages.unmatched_sends + messages.unmatched_receives;
  const busiest =
    imbalance && processName(trace.processes[imbalance.busiest.process], imbalance.busiest.process);
  const late = profile.waiting.late_sender_ns;
  return (
    <>
      <Remarks result={profile} />
      <Figures
        of={[
          ["Processes", formatCount(profile.ranks.length + (profile.ranks_left_out ?? 0))],
          ...activities.map(([activity, label]): [string, string | false] => [
            label,
            profile[activity] > 0 && formatShare(profile[activity] / total),
          ]),
          [
            `Busiest (${busiest})`,
            !!imbalance?.max_over_mean && `${imbalance.max_over_mean.toFixed(2)} × mean`,
          ],
          ["Messages", messages.matched > 0 && formatCount(messages.matched)],
          ["Unmatched", unmatched > 0 && formatCount(unmatched)],
          ["Lost to late senders", late > 0 && formatDuration(late)],
          ["Clocks", profile.clocks.corrected && "corrected"],
        ]}
      />
      <Card title="Time profile">
        <TimeProfile profile={profile} />
      </Card>
      <Card title="Usage by rank">
        <UsageByRank profile={profile} />
      </Card>
      <Card title="Communication">
        <Communication messages={messages} />
      </Card>
      <Card title="Time by span">
        <Spans profile={profile} />
      </Card>
      <Outliers imbalance={imbalance} />
      <Waiting profile={profile} />
      <CriticalPath path={profile.critical_path} />
      {messages.sizes.length > 0 && (
        <Card title="Message sizes">
          <MessageSizes messages={messages} />
        </Card>
      )}
    </>
  );
}

/** For the overview. */
export function ParallelGlance() {
  return (
    <Card title="Time profile">
      <Awaited answer={useAnalysis("profile")}>
        {(profile) => <TimeProfile profile={profile} />}
      </Awaited>
    </Card>
  );
}

export function Parallel() {
  const answer = useAnalysis("profile");
  return (
    <main class="cards">
      {answer.applies ? (
        <Awaited answer={answer}>{(profile) => <ProfileCards profile={profile} />}</Awaited>
      ) : (
        <Card title="Parallel" wide>
          <Empty>
            This trace has no tasks or messages. Record an MPI program with <code>--probe mpi</code>
            , or emit the events of <code>telltale/par.h</code> from your runtime.
          </Empty>
        </Card>
      )}
    </main>
  );
}
