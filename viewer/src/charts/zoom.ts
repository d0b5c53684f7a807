// All charts over time show the same period.
import { createContext } from "preact";

export type Period = [from: number, to: number];

/** The period, which is undefined for the whole run, and the way to change it. */
export const ZoomContext = createContext<[Period | undefined, (period?: Period) => void]>([
  undefined,
  () => {},
]);
