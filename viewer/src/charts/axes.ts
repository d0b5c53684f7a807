// Scales with round ticks in their own units.
import { formatCount, formatDuration, formatShare, formatSize } from "../format";

export interface Axis {
  label: string;
  format: (value: number) => string;
  /** Round steps are powers of two, as suits bytes. */
  binary?: boolean;
  log?: boolean;
  range?: [number, number];
  /** Only an axis of time has it, and can be zoomed. Pairs, as in `Process`. */
  missing?: number[];
}

export const durationAxis = (label: string): Axis => ({ label, format: formatDuration });
export const countAxis = (label: string): Axis => ({ label, format: formatCount });
export const sizeAxis = (label: string): Axis => ({ label, format: formatSize, binary: true });
export const shareAxis = (label: string): Axis => ({ label, format: formatShare, range: [0, 1] });

/** The least round step, of 1, 2 or 5 times a power of ten, that is at least `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function multiplesOf(step: number, low: number, high: number): number[] {
  const first = Math.ceil(low / step);
  const count = Math.min(1000, Math.floor(high / step + 1e-9) - first + 1);
  return Array.from({ length: Math.max(0, count) }, (_, index) => (first + index) * step);
}

/** At most about `most` of them. */
export function ticksOf(axis: Axis, low: number, high: number, most: number): number[] {
  if (!(high > low)) return [];
  if (axis.log) {
    const base = axis.binary ? 2 : 10;
    const [from, to] = [low, high].map((end) => Math.log(end) / Math.log(base)) as [number, number];
    const stride = Math.max(1, Math.ceil((to - from) / most));
    return multiplesOf(stride, from - 1e-9, to).map((power) => base ** power);
  }
  const least = Math.max((high - low) / most, axis.format === formatShare ? 0 : 1);
  return multiplesOf(axis.binary ? 2 ** Math.ceil(Math.log2(least)) : roundStep(least), low, high);
}
