// The traces that the tests open. TOOL, MAKE_SAMPLE and TROUBLED name the programs; ctest sets them.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const { TOOL = "", MAKE_SAMPLE = "", TROUBLED = "" } = process.env;
export const folder = mkdtempSync(join(tmpdir(), "telltale-page-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/**
 * A made-up runtime's trace, with something for every page: see tests/viewer/sample.hpp.
 * @param {number} events
 */
export function madeUp(events) {
  const path = join(folder, "run.tell");
  execFileSync(MAKE_SAMPLE, [path, String(events), "3", "everything"]);
  return path;
}

/**
 * @param {string} name
 * @param {string} probe Empty for none.
 * @param {string[]} command
 */
export function recorded(name, probe, ...command) {
  const path = join(folder, name);
  const options = probe ? ["--probe", probe] : [];
  execFileSync(TOOL, ["record", "--quiet", "-o", path, ...options, "--", ...command], {
    env: { ...process.env, TELLTALE_RING_DIR: folder },
    stdio: ["ignore", "ignore", "inherit"],
  });
  return path;
}

/**
 * A shell command whose one process holds a buffer of that many MiB.
 * @param {number} size
 */
export const holding = (size) => `dd if=/dev/zero of=/dev/null bs=${size}M count=1 status=none`;

/** A watched program, two of whose spans wait 400 ms for a mutex. */
export const heldUp = () => recorded("held.tell", "", TROUBLED, "lock", "spans");

/** A folder with two runs of one program, whose heaps are of 5 and 3 MiB. */
export function twoRuns() {
  mkdirSync(join(folder, "runs"));
  recorded("runs/after.tell", "malloc", ...holding(5).split(" "));
  recorded("runs/before.tell", "malloc", ...holding(3).split(" "));
  return join(folder, "runs");
}
