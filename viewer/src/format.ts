// Numbers as the commands print them.
import type { Process, Trace } from "./api/types";

function scaled(value: number, base: number, units: string[]): string {
  let rest = value;
  let unit = 0;
  for (; Math.abs(rest) >= base - 0.5 && unit < units.length - 1; unit++) rest /= base;
  const isWhole = unit === 0 && Number.isInteger(rest);
  return `${isWhole || Math.abs(rest) >= 99.95 ? Math.round(rest) : rest.toPrecision(3)}${units[unit]}`;
}

export const formatDuration = (ns: number) => scaled(ns, 1000, [" ns", " us", " ms", " s"]);
export const formatSize = (bytes: number) =>
  scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
export const formatShare = (fraction: number) => `${(fraction * 100).toFixed(1)}%`;
export const formatCount = (count: number) => Math.round(count).toLocaleString("en-US");

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** A moment, in seconds, with the digits needed to tell it from one `resolution` away. */
export function formatTime(ns: number, resolution = 1000): string {
  const digits = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(resolution))));
  const [whole, fraction] = (ns / 1e9).toFixed(digits).split(".");
  return `${whole}${fraction ? `.${fraction.replace(/(\d{3})(?=\d)/g, "$1\u202f")}` : ""} s`;
}

export function formatQuantity(value: number, unit: string): string {
  if (unit === "bytes") return formatSize(value);
  if (unit === "ns") return formatDuration(value);
  return `${scaled(value, 1000, ["", "k", "M", "G", "T", "P"])} ${unit}`.trimEnd();
}

/** Control characters and direction overrides become escapes, so that text cannot disguise itself. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    if (character === "\n") return "\\n";
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

export function processName(process: Process | undefined, id: number): string {
  if (process && process.rank !== null) return `Rank ${process.rank}`;
  const program = process?.command.split(" ")[0]?.split("/").pop();
  if (!process || !program) return `Process ${id}`;
  return printable(process.pid ? `${program} (${process.pid})` : program);
}

export function streamName(trace: Trace, id: number): string {
  return printable(trace.streams[id]?.name || `Stream ${id}`);
}
