// The viewer and the report, in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { startViewer, timelineSettled } from "./harness.mjs";
import { browser, card, open, page, selection, step, troubles } from "./page.mjs";
import { folder, MAKE_SAMPLE, madeUp, TOOL } from "./samples.mjs";

const trace = madeUp(400_000);
const { server, address } = await startViewer(TOOL, trace);
process.on("exit", () => server.kill());

/**
 * Does `action`, and gives the view that the address bar then comes to hold.
 * @param {() => Promise<unknown>} action
 */
async function viewAfter(action) {
  const before = page.url();
  await action();
  await page.waitForFunction((last) => location.href !== last, before);
  const parameters = new URLSearchParams(page.url().split("?")[1]);
  const from = Number(parameters.get("from"));
  return { from, length: Number(parameters.get("to")) - from, parameters };
}

/**
 * The colour of the timeline at a point, as [red, green, blue].
 * @param {number} x
 * @param {number} y
 */
async function colourAt(x, y) {
  await timelineSettled(page);
  return page.evaluate(
    (at) =>
      [
        ...(document.querySelector("canvas")?.getContext("2d")?.getImageData(at.x, at.y, 1, 1)
          .data ?? []),
      ].slice(0, 3),
    { x, y },
  );
}

await step("opens on the overview, and zooms to the longest pause", async () => {
  await page.goto(address);
  await card("Heap").locator("canvas").waitFor();
  await page.waitForFunction(() => !document.querySelector("progress"));
  await card("Longest pauses").getByRole("link", { name: "7.00 ms" }).click();
  await selection.getByRole("heading", { name: "gc.pause: heap full" }).waitFor();
  await page.waitForFunction(() => location.hash.includes("event="));
  assert.match(await selection.innerText(), /Duration\s+7\.00 ms.*scope\s+world/s);
  assert.deepEqual(await colourAt(700, 60), [0xd5, 0x5e, 0x00]);
  assert.notDeepEqual(await colourAt(1150, 45), [0xd5, 0x5e, 0x00]);
});

await step("reads the event that is clicked, also after a reload", async () => {
  await viewAfter(() => page.locator("canvas").click({ position: { x: 600, y: 244 } }));
  await selection.getByRole("heading", { name: "mark" }).waitFor();
  await page.reload();
  await selection.getByRole("heading", { name: "mark" }).waitFor();
  assert.match(await selection.innerText(), /Duration\s+4\.67 ms/);
  await page.keyboard.press(".");
  await selection.getByRole("heading", { name: "gc.collection" }).waitFor();
});

await step("zooms and pans by key, wheel and drag", async () => {
  await page.mouse.move(700, 300);
  const start = await viewAfter(() => page.keyboard.press("w"));
  assert.ok(start.length < 14e6);
  const panned = await viewAfter(() => page.keyboard.press("d"));
  assert.ok(panned.from > start.from && Math.abs(panned.length - start.length) <= 2);
  const wheeled = await viewAfter(() => page.mouse.wheel(0, -200));
  assert.ok(Math.abs(wheeled.length - panned.length / 2) <= 2);
  const dragged = await viewAfter(async () => {
    await page.keyboard.down("Shift");
    await page.mouse.down();
    await page.mouse.move(950, 300);
    await page.mouse.up();
    await page.keyboard.up("Shift");
  });
  assert.ok(Math.abs(wheeled.from - dragged.from - wheeled.length / 4) <= 2);
  assert.equal((await viewAfter(() => page.keyboard.press("0"))).parameters.has("from"), false);
});

await step("gives a range's statistics", async () => {
  await page.mouse.move(1199, 140);
  await page.mouse.down();
  await page.mouse.move(150, 200);
  await page.mouse.up();
  const row = selection.getByRole("row", { name: "gc.pause" });
  const [pauses] = JSON.parse(
    execFileSync(TOOL, ["sql", "--json", "-c", "SELECT count(*) AS n FROM pauses", trace], {
      encoding: "utf8",
    }),
  );
  assert.match(await row.innerText(), new RegExp(`\\s${pauses.n}\\s+7.00 ms`));
});

await step(
  "finds the lone event, and shows its text as text, its label and its stack",
  async () => {
    await page.keyboard.press("/");
    await page.keyboard.type("oddity\n");
    await selection.getByRole("heading", { name: "vm.oddity" }).waitFor();
    const text = await selection.innerText();
    assert.ok(text.includes("</script><img src=x onerror=alert(1)>\\u001b[31m"), text);
    assert.match(text, /0xbeef00 \(symbol table\).*compile\s+run/s);
  },
);

await step("runs, refuses and cancels queries", async () => {
  await open("SQL");
  /** @param {string} query */
  const run = async (query) => {
    await page.getByRole("textbox").fill(query);
    await page.keyboard.press("Control+Enter");
  };
  await run("SELECT max(_duration) AS longest FROM pauses");
  await page.getByRole("cell", { name: "7000000" }).waitFor();
  await run("SELECT nonesuch");
  await page.getByRole("alert").getByText("nonesuch").waitFor();
  await run("SELECT max(hash(range)) FROM range(1000000000000000)");
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByText("Cancelled.").waitFor();
});

async function visitAnalyses() {
  await open("Collector");
  await card("Minimum mutator utilisation").locator("canvas").waitFor();
  await card("Meters").getByText("queue depth").waitFor();
  await open("Heap");
  await card("Survival").locator("canvas").waitFor();
  await card("Flame graph").getByRole("button", { name: "onerror" }).click();
  await open("Parallel");
  await card("Communication").getByText("20 messages, 80.0 KiB").waitFor();
  await page.getByRole("button", { name: "Dark" }).click();
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).colorScheme), "dark");
}

await step("draws every analysis", visitAnalyses);

await step("a report draws them too, with no server", async () => {
  const report = join(folder, "report.html");
  execFileSync(TOOL, ["report", "-o", report, trace]);
  await page.goto(pathToFileURL(report).href);
  await card("Pauses").locator("canvas").waitFor();
  await card("Longest pauses").getByRole("cell", { name: "7.00 ms", exact: true }).waitFor();
  await visitAnalyses();
});

await step("sorts a table by any column", async () => {
  await page.goto(`${address}#collector`);
  const first = card("Phases").getByRole("cell").first();
  await first.getByText("mark").waitFor();
  await card("Phases").getByRole("button", { name: "Total" }).click();
  await card("Phases").getByRole("button", { name: "Total" }).click();
  await first.getByText("sweep").waitFor();
  await card("Phases").getByRole("button", { name: "Phase" }).click();
  await first.getByText("mark").waitFor();
});

await step("charts over time zoom together, and mark what is missing", async () => {
  await card("Heap").getByText("Events are missing from the shaded periods").waitFor();
  await card("Heap")
    .locator(".u-over")
    .hover({ position: { x: 100, y: 50 } });
  await page.mouse.down();
  await card("Heap")
    .locator(".u-over")
    .hover({ position: { x: 150, y: 50 } });
  const closer = page.waitForResponse(/charts\?.*from=/);
  await page.mouse.up();
  assert.ok((await closer).ok());
  await open("Parallel");
  await card("Time profile").getByRole("button", { name: "Show the whole run" }).click();
  await card("Time profile").getByText("Drag to zoom").waitFor();
});

await step("a card that fails says so, and leaves the others standing", async () => {
  await page.route(/\/lifetimes\?/, async (route) => {
    const json = await (await route.fetch()).json();
    await route.fulfill({ json: { ...json, sites: [{}] } });
  });
  await open("Heap");
  await card("Lifetimes").getByRole("alert").getByText("could not be drawn").waitFor();
  await card("Survival").locator("canvas").waitFor();
  await card("Who holds it").getByRole("table").waitFor();
  await page.unrouteAll();
  assert.match(troubles.splice(0).join(), /TypeError/);
});

/** @param {string} name */
async function goToRow(name) {
  await page.getByLabel("Find a row").fill(name);
  await page.keyboard.press("Enter");
  await page.getByText(`Row: ${name}`).waitFor();
  await page.keyboard.press("Escape");
}

await step("reaches rows by name and key, and tallies just the chosen one", async () => {
  await page.goto(`${address}#timeline`);
  await goToRow("worker 1");
  await page.keyboard.press("j");
  await page.getByText("Row: worker 2").waitFor();
  await page.keyboard.press("r");
  await selection.getByText("Events are missing from this range").waitFor();
  assert.equal(await selection.getByRole("row", { name: "gc.pause" }).count(), 0);
  await goToRow("gc.heap");
  await page.keyboard.press("r");
  const used = selection.getByRole("row", { name: "gc.heap used" });
  assert.match(await used.innerText(), /\s8(\.\d+)? MiB\s+11\.\d MiB\s+1[45](\.\d)? MiB/);
  assert.equal(await selection.getByRole("row", { name: "vm.alloc" }).count(), 0);
});

await step("keeps a selection and the view through folding, a reload and other pages", async () => {
  await viewAfter(() => page.keyboard.press("x"));
  const { from } = await viewAfter(() => page.keyboard.press("w"));
  await page.reload();
  await selection.getByRole("row", { name: "gc.heap used" }).waitFor();
  await open("Timeline");
  await open("Overview");
  await card("Event types").waitFor();
  await open("Timeline");
  await selection.getByRole("row", { name: "gc.heap used" }).waitFor();
  assert.ok(Math.abs(Number(new URLSearchParams(page.url().split("?")[1]).get("from")) - from) < 9);
});

await step("finds a title as drawn, and follows a message with one key", async () => {
  await page.goto(`${address}#timeline?search=gc.pause: heap&find=1`);
  await selection.getByRole("heading", { name: "gc.pause: heap full" }).waitFor();
  await page.goto(`${address}#timeline?search=par.send&find=1`);
  await selection.getByText(/Received .* later/).waitFor();
  await page.keyboard.press("m");
  await selection.getByRole("heading", { name: "par.receive" }).waitFor();
  await selection.getByRole("button", { name: "Go to Rank 0" }).click();
  await selection.getByRole("heading", { name: "par.send" }).waitFor();
});

await step("saves all of a query's rows, and keeps them across pages", async () => {
  await open("SQL");
  await page.getByRole("textbox").fill("SELECT 'first'; SELECT range AS n FROM range(5000)");
  await page.keyboard.press("Control+Enter");
  await page.getByText("The first 2,000 rows").waitFor();
  await open("Overview");
  await card("Event types").waitFor();
  await page.goBack();
  assert.match(await page.getByRole("textbox").inputValue(), /range\(5000\)/);
  const saved = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download CSV" }).click();
  assert.match(readFileSync(await (await saved).path(), "utf8"), /^n\n0\n.*\n4999\n$/s);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy JSON" }).click();
  await page.getByText("Copied.").waitFor();
  assert.equal(JSON.parse(await page.evaluate(() => navigator.clipboard.readText())).length, 5000);
  await page.getByRole("textbox").fill("SELECT 'first'; CREATE TABLE made (n int)");
  await page.keyboard.press("Control+Enter");
  await page.getByText("The last statement has no result").waitFor();
});

await step("hiding a series gives its time to no other", async () => {
  await open("Parallel");
  const chart = card("Time profile");
  /** How much of the plot is filled. */
  const filled = () =>
    chart.locator("canvas").evaluate(async (/** @type {HTMLCanvasElement} */ canvas) => {
      await new Promise(requestAnimationFrame);
      const pixels = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data;
      return new Uint32Array(pixels?.buffer ?? []).filter((pixel) => pixel !== 0).length;
    });
  const before = await filled();
  await chart.locator(".u-legend").getByText("Busy").click();
  assert.ok((await filled()) < 0.8 * before);
});

await step("has in tables what pointing shows, remembers the theme, and fits 700 px", async () => {
  await open("Collector");
  await card("Minimum mutator utilisation").getByText("The worst windows").press("Enter");
  await card("Minimum mutator utilisation").getByRole("link").first().waitFor();
  await card("Heap")
    .getByText(/At most: Used 1[45](\.\d)? MiB/)
    .waitFor();
  await card("Heap").getByText("Values").press("Enter");
  await card("Heap").getByRole("columnheader", { name: "Committed" }).waitFor();
  await page.reload();
  await page.getByRole("button", { name: "Light" }).waitFor();
  await page.setViewportSize({ width: 700, height: 760 });
  for (const name of ["Overview", "Collector", "Heap", "Parallel"]) {
    await open(name);
    await page.waitForFunction(
      () => document.querySelector("canvas") && !document.querySelector(".busy"),
    );
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 700), name);
  }
});

await step("follows a changed trace, and scrolls through thousands of rows", async () => {
  await page.goto(address);
  await card("Longest pauses").waitFor();
  execFileSync(MAKE_SAMPLE, [`${trace}.new`, "200000", "3000"]);
  renameSync(`${trace}.new`, trace);
  await page.getByText("3,000", { exact: true }).waitFor();
  await open("Heap");
  await page.getByText("--probe malloc").waitFor();
  await open("Timeline");
  await page.getByRole("searchbox").fill("oddity");
  await page.keyboard.press("Enter");
  await selection.getByText("worker 2999").waitFor();
  await page.waitForFunction(() => /y=\d{6}/.test(location.hash));
});

await browser.close();
server.kill();
