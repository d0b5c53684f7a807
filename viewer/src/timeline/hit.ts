// What lies under the pointer.
import type { Parameters } from "../api/client";
import type { Mark } from "../api/marks";
import { counted, formatDuration, formatQuantity, formatTime, printable } from "../format";
import {
  axisHeight,
  type CounterRow,
  labelWidth,
  laneHeight,
  mapHeight,
  type Row,
  rowPadding,
  type StreamRow,
} from "./layout";
import { absenceExtent, describeAbsence, spanExtent, tailWidth } from "./paintRows";
import type { RowPicture } from "./pictures";
import { describeOpen, type Scene } from "./scene";

export interface Hit {
  lines: string[];
  /** How to ask the server for the event. */
  pick?: Parameters;
}

/** How far, in pixels, the pointer may miss by. */
const reach = 5;

export function rowAt({ layout, view }: Scene, y: number): Row | undefined {
  const height = y - layout.headHeight + view.scroll;
  const inside = y >= layout.headHeight && height < layout.height;
  return inside ? layout.rows[layout.indexAt(height)] : undefined;
}

function best(marks: Mark[], score: (mark: Mark) => number): Mark | undefined {
  return marks.reduce<Mark | undefined>((a, b) => (a && score(a) >= score(b) ? a : b), undefined);
}

function distanceFrom({ view }: Scene, x: number, step: number) {
  return (mark: Mark) => {
    const [left, right] = spanExtent(view, mark, step);
    return Math.max(0, left - x, x - right);
  };
}

function hitPause(scene: Scene, x: number): Hit | undefined {
  const distance = distanceFrom(scene, x, 1);
  const near = scene.pictures.pauses.filter((mark) => distance(mark) <= reach);
  const pause = best(near, (mark) => mark.duration);
  if (!pause) return undefined;
  const { time, duration } = pause;
  return {
    lines: [`Pause of ${formatDuration(duration)}`, `at ${formatTime(time)}`],
    pick: { rows: `s${pause.name}`, type: "gc.pause", time, duration },
  };
}

function hitStream(scene: Scene, row: StreamRow, picture: RowPicture, x: number, y: number) {
  const lane = row.firstLane + Math.floor(Math.max(0, y - row.top - rowPadding) / laneHeight);
  const marks = picture.marks.get(lane) ?? [];
  const distance = distanceFrom(scene, x, picture.step);
  const onTail = (mark: Mark) =>
    scene.pictures.names.get(mark.name)?.open &&
    x >= scene.view.x(mark.time) &&
    distance(mark) <= tailWidth;
  const near = marks.filter((mark) => distance(mark) <= reach || onTail(mark));
  // Among instants, the one that stands out is the one that was aimed at.
  const alike = (mark: Mark) =>
    lane === 0 ? marks.filter(({ name }) => name === mark.name).length : 0;
  const mark = best(near, (one) => -alike(one) * 100 - distance(one));
  const name = mark && scene.pictures.names.get(mark.name);
  if (!mark || !name) return undefined;

  const lines = [printable(name.title)];
  if (lane > 0)
    lines.push(
      `${formatDuration(mark.duration)}${name.open ? `, ${describeOpen(scene.trace, row.process)}` : ""}`,
    );
  if (mark.count > 1) {
    lines.push(`the ${lane > 0 ? "longest" : "rarest"} of ${counted(mark.count, "event")} here`);
  }
  const { time, duration } = mark;
  return {
    lines,
    pick: { rows: row.source, type: name.type, subject: name.subject, time, duration },
  };
}

function hitCounter(scene: Scene, row: CounterRow, picture: RowPicture, x: number) {
  const now = scene.view.time(x);
  const hit: Hit = { lines: [row.label] };
  for (const { lane, field, unit, type, subject } of row.series) {
    const level = picture.levels
      .get(lane)
      ?.filter(({ time }) => time <= now)
      .pop();
    if (!level) continue;
    hit.lines.push(printable(`${field} ${formatQuantity(level.last, unit)}`));
    hit.pick = { rows: row.source, type, subject, time: level.time, duration: 0 };
  }
  return hit.pick && hit;
}

export function hitAt(scene: Scene, x: number, y: number): Hit | undefined {
  const { layout, view } = scene;
  const row = rowAt(scene, y);
  if (x < labelWidth) return row && { lines: [row.label] };
  if (y < layout.headHeight) return y > mapHeight + axisHeight ? hitPause(scene, x) : undefined;
  if (!row || row.sort === "heading") return undefined;
  const picture = scene.pictures.rows.get(row.source);
  if (!picture) return undefined;

  const hit: Hit | undefined =
    row.sort === "stream"
      ? hitStream(scene, row, picture, x, y - layout.headHeight + view.scroll)
      : hitCounter(scene, row, picture, x);
  const absences = picture.absences.filter((absence) => {
    const [left, right] = absenceExtent(view, absence);
    return x >= left - 1 && x <= right + 1;
  });
  const lines = [...(hit?.lines ?? []), ...absences.map(describeAbsence)];
  return lines.length > 0 ? { ...hit, lines } : undefined;
}
