// The traces that the tests open. ctest names the programs in the environment.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const { TOOL = "", MAKE_SAMPLE = "", TROUBLED = "", LISP = "" } = process.env;
export const folder = mkdtempSync(join(tmpdir(), "telltale-page-"));
const env = { ...process.env, TELLTALE_RING_DIR: folder };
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
    env,
    stdio: ["ignore", "ignore", "pipe"],
    maxBuffer: 1 << 28,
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

/** A Python program that opens three spans, and then dies or ticks for ever. */
const nested = `
import os, sys, telltale, time
with telltale.span("app.request"):
    with telltale.span("app.query"):
        time.sleep(0.1)
        with telltale.span("app.fetch"):
            if sys.argv[1] == "die":
                os.kill(os.getpid(), 9)
            print(flush=True)
            while True:
                telltale.event("app.tick")
                time.sleep(0.01)
`;
/** @type {(path: string, fate: string) => string[]} */
const recording = (path, fate) => [
  "record",
  "-q",
  "-o",
  path,
  "--",
  "/usr/bin/python3",
  "-c",
  nested,
  fate,
];

export function killed() {
  const path = join(folder, "dead.tell");
  spawnSync(TOOL, recording(path, "die"), { env });
  return path;
}

/** It prints a line once its spans are open. @param {string} path */
export const startTicking = (path) =>
  spawn(TOOL, recording(path, "live"), { env, stdio: ["ignore", "pipe", "inherit"] });

/** Four ranks, of which the third is slow. */
export function unevenJob() {
  const heat = join(folder, "heat");
  execFileSync("mpicc.mpich", ["-O2", "-o", heat, "../examples/mpi/heat.c"]);
  return recorded("mpi.tell", "mpi", "mpirun.mpich", "-n", "4", heat, "2", "20");
}

/** It records every reference. */
export const leakyLisp = () =>
  recorded("lisp.tell", "", LISP, "../examples/lisp/programs/cache.lisp", "3000");

/** A folder with two runs of one program, whose heaps are of 5 and 3 MiB. */
export function twoRuns() {
  mkdirSync(join(folder, "runs"));
  recorded("runs/after.tell", "malloc", ...holding(5).split(" "));
  recorded("runs/before.tell", "malloc", ...holding(3).split(" "));
  return join(folder, "runs");
}
