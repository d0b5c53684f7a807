// Starts the viewer and a browser, for the test and the benchmark.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export function launchChromium() {
  const executablePath = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  if (!executablePath) throw new Error("there is no chromium on PATH");
  const args = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({ executablePath, args: args.map((feature) => `--disable-${feature}`) });
}

/**
 * @param {string} tool
 * @param {string} input
 */
export async function startViewer(tool, input) {
  const server = spawn(tool, ["view", "--no-open", input], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  for await (const address of createInterface(server.stdout)) return { server, address };
  throw new Error("telltale view printed no address");
}

/**
 * Waits until the timeline has drawn the answer to its latest question.
 * @param {import("playwright-core").Page} page
 */
export function timelineSettled(page) {
  return page.evaluate(async () => {
    do await new Promise(requestAnimationFrame);
    while (document.querySelector(".scroller")?.getAttribute("aria-busy") !== "false");
  });
}
