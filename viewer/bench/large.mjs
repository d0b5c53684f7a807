// Usage: large.mjs TOOL MAKE_SAMPLE [EVENTS [THREADS]]
// Opens a large trace in Chromium, and times what a user waits for.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, statSync } from "node:fs";
import { launchChromium, startViewer, timelineSettled } from "../test/harness.mjs";

const [tool = "", makeSample = "", events = "1000000000", threads = "16"] = process.argv.slice(2);
const trace = "viewer-bench.tell";
process.on("exit", () => rmSync(trace, { force: true }));
execFileSync(makeSample, [trace, events, threads]);
execFileSync("sync", [trace]);
console.log(
  `${events} events in ${threads} threads, ${(statSync(trace).size / 1e9).toFixed(1)} GB`,
);

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
const started = performance.now();
const elapsed = () => `${((performance.now() - started) / 1000).toFixed(2)} s`;
const { server, address } = await startViewer(tool, trace);
process.on("exit", () => server.kill());

await page.goto(`${address}#timeline`);
await timelineSettled(page);
console.log(`first picture of the timeline: ${elapsed()} (target: 2 s)`);
await page.getByRole("link", { name: "Overview" }).click();
await page
  .getByRole("region", { name: "Pauses", exact: true })
  .locator("canvas")
  .waitFor({ timeout: 0 });
console.log(`the overview's charts:         ${elapsed()}`);
await page.getByRole("region", { name: "Longest pauses" }).waitFor({ timeout: 0 });
console.log(`the overview's findings:       ${elapsed()}`);
await page.locator("progress").waitFor({ state: "detached", timeout: 0 });
console.log(`all summaries:                 ${elapsed()}`);

await page.getByRole("link", { name: "Timeline" }).click();
await timelineSettled(page);
const { end } = await (await fetch(`${address}trace`)).json();
/** @type {{ answered: number, drawn: number }[]} */
const timings = [];
// Every scale from the whole trace to a microsecond, each at a place not seen before.
for (let length = end / 1.15, turn = 1; length > 1000; length /= 1.15, turn++) {
  const from = Math.floor(((turn * 0.618) % 1) * (end - length));
  const timing = await page.evaluate(
    async (hash) => {
      performance.clearResourceTimings();
      const picture = () =>
        performance.getEntriesByType("resource").find(({ name }) => name.includes("picture?"));
      const busy = () => document.querySelector(".scroller")?.getAttribute("aria-busy") === "true";
      const start = performance.now();
      location.hash = hash;
      while (!picture() || busy()) {
        if (performance.now() - start > 10000) throw new Error(`no picture came for ${hash}`);
        await new Promise((wake) => setTimeout(wake, 2));
      }
      return { answered: picture()?.duration ?? 0, drawn: performance.now() - start };
    },
    `timeline?from=${from + 1}&to=${Math.ceil(from + length)}`,
  );
  timings.push(timing);
}
for (const [key, label] of /** @type {const} */ ([
  ["answered", "answered"],
  ["drawn", "and drawn, without a GPU"],
])) {
  const sorted = timings.map((timing) => Math.round(timing[key])).sort((a, b) => a - b);
  const target = key === "drawn" ? " (targets: 100 and 250 ms)" : "";
  console.log(
    `${sorted.length} views ${label}: median ${sorted[sorted.length >> 1]} ms, worst ${sorted.at(-1)} ms${target}`,
  );
}

const peak = readFileSync(`/proc/${server.pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)?.[1];
console.log(
  `the server's peak memory: ${Math.round((Number(peak) * 1024) / 1e6)} MB (target: 1000 MB)`,
);
await browser.close();
server.kill();
