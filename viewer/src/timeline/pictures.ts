// What the server last sent for each row. The canvas is redrawn from this at once on every move,
// while the newest wish, and only that, waits for its answer.
import { addressOf, ask } from "../api/client";
import { type Level, type Mark, unpack, unpackLevels, unpackMarks } from "../api/marks";
import type { Name, PackedPicture } from "../api/types";
import type { Period, Viewport } from "./viewport";

export interface Absence extends Period {
  events: number;
  why: "lost" | "overwritten" | "pending";
}

export interface RowPicture {
  /** The length of a cell. */
  step: number;
  marks: Map<number, Mark[]>;
  levels: Map<number, Level[]>;
  absences: Absence[];
}

export interface Arrow {
  sent: number;
  received: number;
  sender: number;
  receiver: number;
}

function unpackRow(source: string, row: PackedPicture["rows"][number], step: number): RowPicture {
  const lanes = <T>(wanted: boolean, unpackLane: (numbers: number[]) => T) =>
    new Map(wanted ? row.lanes.map(({ lane, marks }) => [lane, unpackLane(marks)]) : []);
  const period = (next: () => number) => ({ from: next(), to: next(), events: next() });
  return {
    step,
    marks: lanes(source.startsWith("s"), unpackMarks),
    levels: lanes(source.startsWith("c"), unpackLevels),
    absences: [
      ...unpack<Absence>(row.pending, (next) => ({ ...period(next), why: "pending" })),
      ...unpack<Absence>(row.gaps, (next) => ({
        ...period(next),
        why: next() ? "overwritten" : "lost",
      })),
    ],
  };
}

const mostRowsKept = 300;
/** On either side, as a share of the view, so that a pan has something to show at once. */
const margin = 0.1;

export class Pictures {
  readonly rows = new Map<string, RowPicture>();
  readonly names = new Map<number, Name>();
  /** A pause's `name` is its stream. */
  pauses: Mark[] = [];
  worldPauses = new Map<number, Mark[]>();
  arrows: Arrow[] = [];
  /** In view, whether or not they are few enough to be drawn. */
  messages = 0;
  arrowEvery = 1;
  busy = false;

  private wanted = { address: "", parameters: {}, sources: [] as string[] };
  private asked = "";

  constructor(private readonly onArrival: () => void) {}

  want(view: Viewport, sources: string[]): void {
    const parameters = {
      from: Math.floor(view.from - margin * view.length),
      to: Math.ceil(view.to + margin * view.length),
      cells: Math.min(4096, Math.ceil(view.plotWidth * (1 + 2 * margin))),
      rows: sources.join(","),
    };
    const address = addressOf("picture", parameters);
    this.wanted = { address, parameters, sources };
    if (!this.busy && address !== this.asked) this.fetchWanted();
  }

  /** None if they would only make a blot. */
  legibleArrows(view: Viewport): Arrow[] {
    const columns = new Set(this.arrows.map((arrow) => Math.round(view.x(arrow.received))));
    return this.arrows.length <= 64 + 4 * columns.size ? this.arrows : [];
  }

  /** The server knows more than it did. */
  expire(): void {
    this.asked = "";
  }

  private async fetchWanted(): Promise<void> {
    const { address, parameters, sources } = this.wanted;
    this.asked = address;
    this.busy = true;
    // The header reports a server that has gone; the last picture stays.
    const picture = await ask("picture", parameters).catch(() => undefined);
    this.busy = false;
    if (this.wanted.address !== this.asked) this.fetchWanted();
    if (picture) this.take(picture, sources);
    this.onArrival();
  }

  private take(picture: PackedPicture, sources: string[]): void {
    if (this.rows.size > mostRowsKept) this.rows.clear();
    picture.rows.forEach((row, index) => {
      const source = sources[index] ?? "";
      this.rows.set(source, unpackRow(source, row, picture.step));
    });
    for (const [number, name] of Object.entries(picture.names)) this.names.set(+number, name);
    this.pauses = unpackMarks(picture.pauses);
    this.worldPauses = new Map(
      Object.entries(picture.worldPauses).map(([process, marks]) => [+process, unpackMarks(marks)]),
    );
    this.arrows = unpack(picture.arrows, (next) => ({
      sent: next(),
      received: next(),
      sender: next(),
      receiver: next(),
    }));
    this.messages = picture.messages;
    this.arrowEvery = picture.arrowEvery;
  }
}
