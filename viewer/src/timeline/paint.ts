// One frame: the rows, what lies across them, and the strips above.
import type { Mark } from "../api/marks";
import { multiplesOf, roundStep } from "../charts/axes";
import { formatDuration, formatTime } from "../format";
import {
  axisHeight,
  labelWidth,
  laneHeight,
  laneTop,
  mapHeight,
  type Row,
  type StreamRow,
} from "./layout";
import { paintLegend, paintRow, spanExtent, traceDiamond } from "./paintRows";
import type { Arrow } from "./pictures";
import { type Canvas, drawText, font, inRange, type Scene, smallFont } from "./scene";

function ticksIn({ view }: Scene): { step: number; times: number[] } {
  const step = Math.max(1, roundStep(view.nsPerPixel * 110));
  return { step, times: multiplesOf(step, view.from, view.to) };
}

function visiblePauses(scene: Scene, pauses: Mark[]): { marks: Mark[]; longest?: Mark } {
  const { from, to } = scene.view;
  const marks = pauses.filter((pause) => pause.time < to && pause.time + pause.duration >= from);
  const longest = marks.reduce<Mark | undefined>(
    (best, pause) => (best && best.duration >= pause.duration ? best : pause),
    undefined,
  );
  return { marks, longest };
}

/** A pause narrower than a pixel is as dark as it is long, or a million would hide the worst. */
function paintPauseBands(canvas: Canvas, scene: Scene, rows: Row[]): void {
  const { view } = scene;
  canvas.fillStyle = scene.theme.pause;
  for (const process of new Set(rows.map((row) => row.process))) {
    // A process's memory has rows of its own, further down.
    const first = rows.findIndex((row) => row.process === process);
    const end = rows.findIndex((row, index) => index > first && row.process !== process);
    const own = rows.slice(first, end < 0 ? undefined : end);
    const top = own[0]?.top ?? 0;
    const height = own.reduce((sum, row) => sum + row.height, 0);
    const { marks, longest } = visiblePauses(scene, scene.pictures.worldPauses.get(process) ?? []);
    const full = Math.min(longest?.duration ?? 0, view.nsPerPixel) || 1;
    for (const pause of marks) {
      const left = Math.round(view.clampedX(pause.time));
      const width = Math.max(1, Math.round(view.clampedX(pause.time + pause.duration)) - left);
      canvas.globalAlpha = 0.16 * Math.min(1, pause.duration / full);
      canvas.fillRect(left, top, width, height);
    }
  }
  canvas.globalAlpha = 1;
}

function traceArrow(canvas: Canvas, { view, layout }: Scene, arrow: Arrow): void {
  const heightOf = (row: StreamRow) => laneTop(row, row.firstLane) + laneHeight / 2;
  const sender = layout.rowOf(arrow.sender);
  const receiver = layout.rowOf(arrow.receiver);
  if (!sender || !receiver) return;
  const [x, y] = [view.x(arrow.received), heightOf(receiver)];
  const angle = Math.atan2(heightOf(sender) - y, view.x(arrow.sent) - x);
  canvas.moveTo(view.x(arrow.sent), heightOf(sender));
  canvas.lineTo(x, y);
  for (const side of [-0.4, 0.4]) {
    canvas.moveTo(x, y);
    canvas.lineTo(x + 7 * Math.cos(angle + side), y + 7 * Math.sin(angle + side));
  }
}

/** With an edge of the background's colour, so that it shows on spans and between them alike. */
function strokeEdged(canvas: Canvas, { theme }: Scene, colour: string, width: number): void {
  canvas.strokeStyle = theme.background;
  canvas.lineWidth = width + 2;
  canvas.stroke();
  canvas.strokeStyle = colour;
  canvas.lineWidth = width;
  canvas.stroke();
  canvas.lineWidth = 1;
}

function paintArrows(canvas: Canvas, scene: Scene): void {
  const { view, pictures, theme, event } = scene;
  canvas.beginPath();
  for (const arrow of pictures.legibleArrows(view)) traceArrow(canvas, scene, arrow);
  canvas.globalAlpha = Math.max(0.3, Math.min(0.85, 8 / Math.sqrt(pictures.arrows.length)));
  strokeEdged(canvas, scene, theme.text, 1);
  canvas.globalAlpha = 1;
  if (!event?.message) return;
  const { isSend, otherEnd } = event.message;
  const [from, to] = isSend ? [event, otherEnd] : [otherEnd, event];
  canvas.beginPath();
  traceArrow(canvas, scene, {
    sent: from.time,
    received: to.time,
    sender: from.stream,
    receiver: to.stream,
  });
  strokeEdged(canvas, scene, theme.pause, 3);
}

function paintCriticalPath(canvas: Canvas, scene: Scene): void {
  const { view, layout, trace } = scene;
  canvas.beginPath();
  let reached: number | undefined;
  for (const { stream, start_ns, end_ns } of scene.path ?? []) {
    const row = layout.rowOf(stream);
    if (!row) continue;
    const y = row.top + row.height - 3;
    canvas[reached === start_ns ? "lineTo" : "moveTo"](view.clampedX(start_ns - trace.origin), y);
    canvas.lineTo(view.clampedX(end_ns - trace.origin), y);
    reached = end_ns;
  }
  strokeEdged(canvas, scene, scene.theme.lost, 3);
}

/** An outline if the event is a mark of its own, and otherwise a line where it is. */
function paintSelectedEvent(canvas: Canvas, scene: Scene): void {
  const { event, view, pictures } = scene;
  const row = event && scene.layout.rowOf(event.stream);
  const picture = row && pictures.rows.get(row.source);
  if (!event || !row || !picture) return;
  const isEvent = (mark: Mark) =>
    mark.time === event.time &&
    mark.duration === event.duration &&
    pictures.names.get(mark.name)?.type === event.type;
  const [lane, marks] = [...picture.marks].find(([, all]) => all.some(isEvent)) ?? [];
  const mark = marks?.find(isEvent);
  canvas.beginPath();
  if (event.shape === "instant" || event.shape === "untimed") {
    traceDiamond(canvas, view.clampedX(event.time), laneTop(row, 0) + laneHeight / 2, 8);
  } else if (mark && lane) {
    const [left, right] = spanExtent(view, mark, picture.step);
    canvas.rect(left, laneTop(row, lane), right - left, laneHeight - 1);
  } else {
    canvas.rect(view.clampedX(event.time), row.top, 0, row.height);
  }
  canvas.strokeStyle = scene.theme.text;
  canvas.lineWidth = 2;
  canvas.stroke();
  canvas.lineWidth = 1;
}

function paintRange(canvas: Canvas, { range, view, theme }: Scene, rows: Row[]): void {
  if (!range) return;
  const [left, right] = [view.clampedX(range.from), view.clampedX(range.to)];
  for (const row of rows.filter((one) => inRange(range, one))) {
    canvas.fillStyle = `${theme.accent}28`;
    canvas.fillRect(left, row.top, right - left, row.height);
    canvas.fillStyle = theme.accent;
    for (const edge of [left, right]) canvas.fillRect(edge, row.top, 1, row.height);
  }
}

function paintLabel(canvas: Canvas, scene: Scene, row: Row): void {
  const { theme, view } = scene;
  const heading = row.sort === "heading";
  canvas.fillStyle = theme.panel;
  canvas.fillRect(0, row.top, heading ? view.width : labelWidth, row.height);
  canvas.fillStyle = theme.rule;
  canvas.fillRect(0, row.top + row.height - 1, view.width, 1);
  canvas.fillStyle = theme.accent;
  if (row.id === scene.cursor) canvas.fillRect(0, row.top, 4, row.height);
  canvas.fillStyle = theme.text;
  canvas.font = heading ? `bold ${font}` : font;
  if (heading) canvas.fillText(row.folded ? "▸" : "▾", 7, row.top + 12);
  drawText(canvas, row.label, 20, row.top + 12, (heading ? view.width : labelWidth) - 26);
  if (row.sort === "counter") paintLegend(canvas, scene, row, 20);
}

function paintPauseStrip(canvas: Canvas, scene: Scene): void {
  const { view, theme, layout } = scene;
  const top = mapHeight + axisHeight;
  const room = layout.headHeight - top - 4;
  const { marks, longest } = visiblePauses(scene, scene.pictures.pauses);
  canvas.fillStyle = theme.pause;
  for (const pause of marks) {
    const left = view.clampedX(pause.time);
    const width = Math.max(
      pause === longest ? 3 : 1,
      view.clampedX(pause.time + pause.duration) - left,
    );
    const height = Math.max(2, (room * pause.duration) / (longest?.duration || 1));
    canvas.fillRect(left, layout.headHeight - 1, width, -height);
  }
  canvas.fillStyle = theme.panel;
  canvas.fillRect(0, top, labelWidth, layout.headHeight - top);
  canvas.fillStyle = theme.text;
  canvas.font = font;
  canvas.fillText("Pauses", 20, top + 12);
  canvas.fillStyle = theme.dim;
  canvas.font = smallFont;
  canvas.fillText(
    longest ? `longest in view ${formatDuration(longest.duration)}` : "none in view",
    20,
    top + 27,
  );
}

function paintHead(canvas: Canvas, scene: Scene): void {
  const { view, theme, layout } = scene;
  canvas.fillStyle = theme.background;
  canvas.fillRect(0, 0, view.width, layout.headHeight);
  if (layout.hasPauses) paintPauseStrip(canvas, scene);
  canvas.fillStyle = theme.panel;
  canvas.fillRect(0, 0, view.width, mapHeight + axisHeight);

  const scale = view.plotWidth / (view.bounds.to - view.bounds.from);
  canvas.fillStyle = theme.rule;
  canvas.fillRect(labelWidth, 4, view.plotWidth, mapHeight - 7);
  canvas.fillRect(0, mapHeight + axisHeight - 1, view.width, 1);
  canvas.fillRect(0, layout.headHeight - 1, view.width, 1);
  canvas.fillStyle = theme.accent;
  const left = labelWidth + (view.from - view.bounds.from) * scale;
  canvas.fillRect(left, 4, Math.max(3, view.length * scale), mapHeight - 7);

  const { step, times } = ticksIn(scene);
  canvas.font = smallFont;
  canvas.fillStyle = theme.dim;
  canvas.fillText(`${formatDuration(view.length)} in view`, 20, mapHeight + 11);
  for (const time of times) {
    canvas.fillRect(Math.round(view.x(time)), mapHeight + 4, 1, axisHeight - 4);
    canvas.fillText(formatTime(time, step), view.x(time) + 5, mapHeight + 11);
  }
}

export function paint(canvas: Canvas, scene: Scene): void {
  const { view, layout, theme } = scene;
  const rows = layout.between(view.scroll, view.scroll + view.height - layout.headHeight);
  canvas.textBaseline = "middle";
  canvas.fillStyle = theme.background;
  canvas.fillRect(0, 0, view.width, view.height);
  canvas.fillStyle = `${theme.rule}90`;
  for (const time of ticksIn(scene).times)
    canvas.fillRect(Math.round(view.x(time)), 0, 1, view.height);

  canvas.save();
  canvas.translate(0, layout.headHeight - Math.round(view.scroll));
  paintPauseBands(canvas, scene, rows);
  for (const row of rows) paintRow(canvas, scene, row);
  paintCriticalPath(canvas, scene);
  paintArrows(canvas, scene);
  paintSelectedEvent(canvas, scene);
  canvas.fillStyle = theme.panel;
  canvas.fillRect(0, view.scroll, labelWidth, view.height);
  paintRange(canvas, scene, rows);
  for (const row of rows) paintLabel(canvas, scene, row);
  canvas.restore();
  paintHead(canvas, scene);
}
