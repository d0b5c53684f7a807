// What lies within one row. Heights are those of the layout; the caller has shifted the canvas.
import type { Level, Mark } from "../api/marks";
import { counted, formatDuration, formatQuantity, printable } from "../format";
import { fillOf, fillOfMark, lineColour, textOnFill } from "../theme";
import { Bars } from "./Bars";
import {
  type CounterRow,
  labelWidth,
  laneHeight,
  laneTop,
  type Row,
  rowPadding,
  type StreamRow,
} from "./layout";
import type { Absence, RowPicture } from "./pictures";
import { Strip } from "./Strip";
import { type Canvas, describeOpen, drawText, type Scene, smallFont } from "./scene";
import type { Viewport } from "./viewport";

/** A mark that stands for several spans fills its cell. None is narrower than a pixel. */
export function spanExtent(view: Viewport, mark: Mark, step: number): [number, number] {
  const cell = Math.floor(mark.time / step) * step;
  const end = mark.time + mark.duration;
  const left = view.clampedX(mark.count > 1 ? cell : mark.time);
  return [
    left,
    Math.max(left + 1, view.clampedX(mark.count > 1 ? Math.max(end, cell + step) : end)),
  ];
}

/** An open span fades out over so many pixels, which leaves room for its name however short it is. */
export const tailWidth = 170;

function paintOpenSpan(
  canvas: Canvas,
  scene: Scene,
  row: StreamRow,
  mark: Mark,
  top: number,
): void {
  const { view, pictures, trace } = scene;
  const name = pictures.names.get(mark.name);
  const left = view.clampedX(mark.time);
  const end = view.x(mark.time + mark.duration);
  const right = Math.min(view.width, end + tailWidth);
  if (!name || right < labelWidth) return;
  const fade = canvas.createLinearGradient(right - tailWidth, 0, right, 0);
  fade.addColorStop(0, fillOfMark(name));
  fade.addColorStop(1, `${fillOfMark(name)}70`);
  canvas.fillStyle = fade;
  canvas.beginPath();
  canvas.moveTo(left, top);
  canvas.lineTo(right - 8, top);
  canvas.lineTo(right, top + laneHeight / 2);
  canvas.lineTo(right - 8, top + laneHeight - 1);
  canvas.lineTo(left, top + laneHeight - 1);
  canvas.fill();
  canvas.fillStyle = textOnFill;
  const start = Math.max(left, labelWidth) + 4;
  const text = `${printable(name.title)}  ${describeOpen(trace, row.process)}`;
  drawText(canvas, text, start, top + laneHeight / 2, right - start - 8);
}

function paintSpans(canvas: Canvas, scene: Scene, marks: Mark[], step: number, top: number): void {
  const { view, pictures } = scene;
  const narrow = new Strip(view.width);
  const fills = new Map<number, string>();
  for (const mark of marks) {
    const [start, end] = spanExtent(view, mark, step);
    if (end < labelWidth || start > view.width) continue;
    let fill = fills.get(mark.name);
    if (fill === undefined) {
      const name = pictures.names.get(mark.name);
      if (name === undefined) continue;
      fill = fillOfMark(name);
      fills.set(mark.name, fill);
    }
    const [left, right] = [Math.round(start), Math.round(end)];
    if (right - left <= 4) {
      narrow.set(left, right, fill);
      continue;
    }
    canvas.fillStyle = fill;
    canvas.fillRect(left, top, right - left - 1, laneHeight - 1);
    if (right - left > 24) labelSpan(canvas, scene, mark, Math.max(left, labelWidth), right, top);
  }
  narrow.draw(canvas, top, laneHeight - 1);
}

function labelSpan(
  canvas: Canvas,
  scene: Scene,
  mark: Mark,
  left: number,
  right: number,
  top: number,
) {
  const name = scene.pictures.names.get(mark.name);
  const title = printable(name?.title ?? "");
  const length = formatDuration(mark.duration);
  const room = Math.min(right, scene.view.width) - left - 8;
  const full = `${title}  ${length}`;
  canvas.fillStyle = textOnFill;
  const text = canvas.measureText(full).width <= room ? full : title;
  drawText(canvas, text, left + 4, top + laneHeight / 2, room);
}

export function traceDiamond(canvas: Canvas, x: number, y: number, radius: number): void {
  canvas.moveTo(x, y - radius);
  canvas.lineTo(x + radius * 0.7, y);
  canvas.lineTo(x, y + radius);
  canvas.lineTo(x - radius * 0.7, y);
  canvas.closePath();
}

function areSparse(view: Viewport, marks: Mark[]): boolean {
  const room = 8 * view.nsPerPixel;
  const crowded = marks.filter(
    ({ time }, index) => time - (marks[index - 1]?.time ?? -Infinity) < room,
  );
  return marks.length < view.plotWidth / 16 && crowded.length <= 2 + marks.length / 3;
}

/** Types that are all over the view are bars, as high as they are dense. The rest stand out. */
function paintInstants(
  canvas: Canvas,
  scene: Scene,
  marks: Mark[],
  step: number,
  top: number,
): void {
  const { view, pictures, theme } = scene;
  const byName = new Map<number, Mark[]>();
  let densest = 1;
  for (const mark of marks) {
    densest = Math.max(densest, mark.count);
    const alike = byName.get(mark.name) ?? [];
    if (alike.push(mark) === 1) byName.set(mark.name, alike);
  }
  const cellWidth = Math.min(2, Math.max(1, step / view.nsPerPixel));
  const bottom = top + laneHeight - 1;
  for (const [name, alike] of [...byName].sort(([, a], [, b]) => b.length - a.length)) {
    canvas.fillStyle = fillOf(pictures.names.get(name)?.title ?? "");
    if (areSparse(view, alike)) {
      canvas.beginPath();
      for (const { time } of alike)
        traceDiamond(canvas, view.clampedX(time), top + laneHeight / 2 - 0.5, 6);
      canvas.fill();
      canvas.strokeStyle = theme.dark ? theme.background : theme.dim;
      canvas.stroke();
      continue;
    }
    const bars = new Bars(canvas);
    for (const { time, count } of alike) {
      const left = view.clampedX(Math.floor(time / step) * step);
      const height = (laneHeight - 2) * (0.25 + (0.55 * count) / densest);
      bars.add(left, left + cellWidth, bottom - height, bottom);
    }
    bars.flush();
  }
}

function paintStream(canvas: Canvas, scene: Scene, row: StreamRow, picture: RowPicture): void {
  for (const [lane, marks] of picture.marks) {
    const top = laneTop(row, lane);
    // The picture may know of a lane before the layout does.
    if (top < row.top || top + laneHeight > row.top + row.height) continue;
    // Nothing can follow an open span in its lane.
    const last = marks.at(-1);
    const isOpen = last && scene.pictures.names.get(last.name)?.open;
    const ended = isOpen && last.count === 1 ? marks.slice(0, -1) : marks;
    (lane === 0 ? paintInstants : paintSpans)(canvas, scene, ended, picture.step, top);
    if (isOpen) paintOpenSpan(canvas, scene, row, last, top);
  }
}

/** Calls `visit` with each stretch over which the counter holds one level. */
function forEachStretch(
  { view, trace }: Scene,
  levels: Level[],
  visit: (left: number, right: number, level: Level, before: Level) => void,
): void {
  levels.forEach((level, index) => {
    const right = view.clampedX(levels[index + 1]?.time ?? trace.end);
    visit(view.clampedX(level.time), right, level, levels[index - 1] ?? level);
  });
}

function paintCounter(canvas: Canvas, scene: Scene, row: CounterRow, picture: RowPicture): void {
  const { theme, view } = scene;
  const bottom = row.top + row.height - rowPadding;
  const scale = (row.height - 2 * rowPadding - 2) / (row.high - row.low || 1);
  const y = (level: number) => Math.max(row.top, bottom - (level - row.low) * scale);
  const bars = new Bars(canvas);
  row.series.forEach((series, index) => {
    if (series.low > row.high) return;
    const levels = picture.levels.get(series.lane) ?? [];
    if (index === 0) {
      canvas.fillStyle = `${lineColour(theme, index)}30`;
      forEachStretch(scene, levels, (left, right, { last }) => {
        if (Math.round(left) < Math.round(right)) bars.add(left, right, y(last), y(0));
      });
      bars.flush();
    }
    canvas.fillStyle = lineColour(theme, index);
    forEachStretch(scene, levels, (left, right, level, before) => {
      if (level.time >= view.from) {
        const [low, high] = [Math.min(level.low, before.last), Math.max(level.high, before.last)];
        bars.add(left, left + 1, y(high), y(low) + 1);
      }
      if (right > left + 1) bars.add(left + 1, right, y(level.last), y(level.last) + 1);
    });
    bars.flush();
  });
}

export function describeAbsence({ events, why }: Absence): string {
  if (why === "pending") return `${counted(events, "event")} still to be summarised`;
  return events > 0 ? `${counted(events, "event")} ${why}` : `Events ${why}`;
}

export function absenceExtent(view: Viewport, absence: Absence): [number, number] {
  const left = view.clampedX(absence.from);
  return [left, Math.max(left + 3, view.clampedX(absence.to))];
}

/** Hatched, so that colour is not all that tells it from a span. */
function paintAbsence(canvas: Canvas, scene: Scene, row: Row, absence: Absence): void {
  const { theme, view } = scene;
  const [left, right] = absenceExtent(view, absence);
  const colour = absence.why === "lost" ? theme.lost : theme.dim;
  canvas.save();
  canvas.beginPath();
  canvas.rect(left, row.top, right - left, row.height);
  canvas.fillStyle = `${colour}${right - left < 8 ? "c0" : "20"}`;
  canvas.fill();
  canvas.clip();
  canvas.beginPath();
  for (let x = left - row.height; x < right; x += 8) {
    canvas.moveTo(x, row.top + row.height);
    canvas.lineTo(x + row.height, row.top);
  }
  canvas.strokeStyle = `${colour}60`;
  canvas.stroke();
  canvas.fillStyle = theme.text;
  const start = Math.max(left, labelWidth) + 6;
  drawText(canvas, describeAbsence(absence), start, row.top + 12, right - start);
  canvas.restore();
}

export function paintRow(canvas: Canvas, scene: Scene, row: Row): void {
  const picture = row.sort === "heading" ? undefined : scene.pictures.rows.get(row.source);
  if (!picture) return;
  canvas.font = smallFont;
  if (row.sort === "stream") paintStream(canvas, scene, row, picture);
  if (row.sort === "counter") paintCounter(canvas, scene, row, picture);
  for (const absence of picture.absences) paintAbsence(canvas, scene, row, absence);
}

/** Beneath a counter's name: its lines, and the top of its scale. */
export function paintLegend(canvas: Canvas, scene: Scene, row: CounterRow, left: number): void {
  canvas.font = smallFont;
  let x = left;
  row.series.forEach((series, index) => {
    canvas.fillStyle = lineColour(scene.theme, index);
    if (x < labelWidth - 30) canvas.fillRect(x, row.top + 25, 8, 3);
    canvas.fillStyle = scene.theme.dim;
    drawText(canvas, printable(series.field), x + 11, row.top + 26, labelWidth - x - 15);
    x += canvas.measureText(series.field).width + 18;
  });
  const unit = row.series[0]?.unit ?? "";
  const scale = `${row.low < 0 ? formatQuantity(row.low, unit) : 0} to ${formatQuantity(row.high, unit)}`;
  drawText(canvas, printable(scale), left, row.top + 39, labelWidth - left - 4);
}
