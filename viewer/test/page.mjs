// One page of Chromium, and steps that fail on any script error.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium, startViewer } from "./harness.mjs";
import { folder, TOOL } from "./samples.mjs";

export const browser = await launchChromium();
export const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });

/** @type {string[]} */
export const troubles = [];
page.on("pageerror", (error) => troubles.push(String(error)));
page.on("dialog", (dialog) => troubles.push(`a dialog: ${dialog.message()}`));
page.on("console", (message) => {
  if (message.type() === "error") troubles.push(message.text());
});
page.on("request", (request) => {
  if (!/^(blob:|file:|http:\/\/127\.0\.0\.1:)/.test(request.url()))
    troubles.push(`asked for ${request.url()}`);
});

/**
 * @param {string} name
 * @param {() => Promise<unknown>} body
 */
export function step(name, body) {
  return test(name, async () => {
    await body();
    assert.deepEqual(troubles.splice(0), []);
  });
}

export const selection = page.getByRole("region", { name: "Selection" });
/** @param {string} name */
export const open = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
/** @param {string} name */
export const card = (name) => page.getByRole("region", { name, exact: true });

/**
 * Does `visit` in a viewer of `input`, and then in its report.
 * @param {string} input
 * @param {() => Promise<unknown>} visit
 */
export async function inViewerAndReport(input, visit) {
  const viewer = await startViewer(TOOL, input);
  const report = join(folder, "other.html");
  try {
    execFileSync(TOOL, ["report", "-o", report, input]);
    for (const place of [viewer.address, pathToFileURL(report).href]) {
      await page.goto(place);
      await visit();
    }
  } finally {
    await page.goto("about:blank");
    viewer.server.kill();
  }
}

export async function visitEveryPage() {
  await page.locator("main").waitFor();
  for (const name of await page.getByRole("navigation").getByRole("link").allInnerTexts()) {
    await open(name);
    await page.locator("[aria-current]").getByText(name).waitFor();
    await page.waitForFunction(() => !document.querySelector(".busy"));
    assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], name);
  }
}

/**
 * @param {string} input
 * @param {(address: string) => Promise<unknown>} visit
 */
export async function inViewer(input, visit) {
  const viewer = await startViewer(TOOL, input);
  try {
    await page.goto(viewer.address);
    await visit(viewer.address);
  } finally {
    await page.goto("about:blank");
    viewer.server.kill();
  }
}
