// The viewer and the report, in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium, startViewer, timelineSettled } from "./harness.mjs";
import {
  folder,
  heldUp,
  holding,
  MAKE_SAMPLE,
  madeUp,
  recorded,
  TOOL,
  twoRuns,
} from "./samples.mjs";

const trace = madeUp(400_000);
const { server, address } = await startViewer(TOOL, trace);
process.on("exit", () => server.kill());
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });

/** @type {string[]} */
const troubles = [];
page.on("pageerror", (error) => troubles.push(String(error)));
page.on("dialog", (dialog) => troubles.push(`a dialog: ${dialog.message()}`));
page.on("console", (message) => {
  if (message.type() === "error") troubles.push(message.text());
});
page.on("request", (request) => {
  if (!/^(file:|http:\/\/127\.0\.0\.1:)/.test(request.url()))
    troubles.push(`asked for ${request.url()}`);
});

/**
 * @param {string} name
 * @param {() => Promise<unknown>} body
 */
function step(name, body) {
  return test(name, async () => {
    await body();
    assert.deepEqual(troubles.splice(0), []);
  });
}

const selection = page.getByRole("region", { name: "Selection" });
/** @param {string} name */
const open = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
/** @param {string} name */
const card = (name) => page.getByRole("region", { name, exact: true });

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
  await card("Longest pauses").getByRole("link", { name: "7 ms" }).click();
  await selection.getByRole("heading", { name: "gc.pause: heap full" }).waitFor();
  await page.waitForFunction(() => location.hash.includes("event="));
  assert.match(await selection.innerText(), /Duration\s+7 ms.*scope\s+world/s);
  assert.deepEqual(await colourAt(700, 60), [0xd5, 0x5e, 0x00]);
  assert.notDeepEqual(await colourAt(1150, 45), [0xd5, 0x5e, 0x00]);
});

await step("reads the event that is clicked, also after a reload", async () => {
  await viewAfter(() => page.locator("canvas").click({ position: { x: 600, y: 165 } }));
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
  assert.match(await row.innerText(), new RegExp(`\\s${pauses.n}\\s+7 ms`));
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
  await card("Communication").getByText("20 messages, 80 KiB").waitFor();
  await page.getByRole("button", { name: "Dark" }).click();
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).colorScheme), "dark");
}

await step("draws every analysis", visitAnalyses);

await step("a report draws them too, with no server", async () => {
  const report = join(folder, "report.html");
  execFileSync(TOOL, ["report", "-o", report, trace]);
  await page.goto(pathToFileURL(report).href);
  await card("Pauses").locator("canvas").waitFor();
  await card("Longest pauses").getByRole("cell", { name: "7 ms", exact: true }).waitFor();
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

/**
 * Does `visit` in a viewer of `input`, and then in its report.
 * @param {string} input
 * @param {() => Promise<unknown>} visit
 */
async function inViewerAndReport(input, visit) {
  const viewer = await startViewer(TOOL, input);
  const report = join(folder, "other.html");
  try {
    execFileSync(TOOL, ["report", "-o", report, input]);
    for (const place of [viewer.address, pathToFileURL(report).href]) {
      await page.goto(place);
      await visit();
    }
  } finally {
    viewer.server.kill();
  }
}

async function visitEveryPage() {
  await page.locator("main").waitFor();
  for (const name of await page.getByRole("navigation").getByRole("link").allInnerTexts()) {
    await open(name);
    await page.locator("[aria-current]").getByText(name).waitFor();
    await page.waitForFunction(() => !document.querySelector(".busy"));
    assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], name);
  }
}

/** @param {number} size In MiB. */
async function heapPageShows(size) {
  const near = `${size}(\\.[0-2]\\d*)? MiB`;
  await card("Flame graph")
    .getByText(new RegExp(`^all: ${near}`))
    .waitFor();
  await card("Live size")
    .getByText(new RegExp(`than ${near}`))
    .waitFor();
  await card("Who holds it")
    .getByRole("cell", { name: new RegExp(`^${near}`) })
    .first()
    .waitFor();
}

await step("the chosen process governs every card of the heap page", () => {
  const script = `${holding(3)}; ${holding(7)}`;
  return inViewerAndReport(recorded("two.tell", "malloc", "sh", "-c", script), async () => {
    await visitEveryPage();
    await open("Heap");
    await heapPageShows(7);
    await page.getByLabel("Process").selectOption({ index: 1 });
    await heapPageShows(3);
  });
});

await step("opens every page for a Lua program", () => {
  const script = "local kept = {} for i = 1, 20000 do kept[i % 500] = { i } end";
  return inViewerAndReport(recorded("lua.tell", "lua", "lua5.4", "-e", script), visitEveryPage);
});

await step("leads from a finding to its span, its thread's states and its breakdown", async () => {
  const viewer = await startViewer(TOOL, heldUp());
  try {
    await page.goto(viewer.address);
    await card("Slow shop.job").getByRole("cell", { name: "in function count_stock" }).waitFor();
    await card("Threads").getByRole("cell", { name: "print_labels" }).first().waitFor();
    await card("Findings").getByRole("link", { name: "waiting for a mutex" }).click();
    await selection.getByRole("heading", { name: "shop.job" }).waitFor();
    await card("Breakdown").getByText("stocktaker").waitFor();
    await card("Breakdown").getByRole("cell", { name: "lock", exact: true }).waitFor();
    await timelineSettled(page);
  } finally {
    await page.goto("about:blank");
    viewer.server.kill();
  }
});

await step("shows one run of a folder at a time, by its file's name", () =>
  inViewerAndReport(twoRuns(), async () => {
    await visitEveryPage();
    await open("Runs");
    const allocated = card("Side by side").getByRole("row", { name: /^allocated/ });
    assert.match(await allocated.innerText(), /5(\.\d+)? MiB\s+3(\.\d+)? MiB\s+-(39|40)/);
    await card("Runs").getByRole("link", { name: "before.tell" }).click();
    await card("Event types").waitFor();
    await open("Heap");
    await heapPageShows(3);
    const after = await page.getByRole("option", { name: "after.tell" }).getAttribute("value");
    await page.getByRole("banner").getByLabel("Run").selectOption(after);
    await heapPageShows(5);
  }),
);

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
