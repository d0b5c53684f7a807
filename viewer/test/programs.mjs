// The viewer and the report on recordings of real programs, in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { timelineSettled } from "./harness.mjs";
import {
  browser,
  card,
  inViewer,
  inViewerAndReport,
  open,
  page,
  selection,
  step,
  visitEveryPage,
} from "./page.mjs";
import {
  folder,
  heldUp,
  holding,
  killed,
  leakyLisp,
  recorded,
  startTicking,
  twoRuns,
  unevenJob,
} from "./samples.mjs";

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

await step("leads from a finding to its span, its thread's states and its breakdown", () =>
  inViewer(heldUp(), async () => {
    await card("Slow shop.job").getByRole("cell", { name: "in function count_stock" }).waitFor();
    await card("Threads").getByRole("cell", { name: "print_labels" }).first().waitFor();
    await card("Findings").getByRole("link", { name: "waiting for a mutex" }).click();
    await selection.getByRole("heading", { name: "shop.job" }).waitFor();
    await card("Breakdown").getByText("stocktaker").waitFor();
    await card("Breakdown").getByRole("cell", { name: "lock", exact: true }).waitFor();
    await timelineSettled(page);
  }),
);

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

const programs = "../tests/probes/runtimes/programs";
/** @type {Record<string, () => string[]>} */
const commands = {
  boehm: () => ["guile-3.0", "-c", "(do ((i 0 (1+ i))) ((= i 300)) (make-list 10000 i))"],
  go: () => {
    const env = { ...process.env, GOCACHE: join(folder, "cache"), CGO_ENABLED: "0" };
    execFileSync("go", ["build", "-o", join(folder, "trees"), `${programs}/churn.go`], { env });
    return [join(folder, "trees")];
  },
  java: () => ["java", "-Xmx128m", `${programs}/Churn.java`],
  node: () => ["node", `${programs}/churn.js`],
  python: () => ["/usr/bin/python3", "../examples/python/shop.py"],
  ruby: () => ["ruby", `${programs}/churn.rb`],
};
for (const [probe, command] of Object.entries(commands)) {
  await step(`opens every page for the ${probe} probe`, () =>
    inViewerAndReport(recorded(`${probe}.tell`, probe, ...command()), visitEveryPage),
  );
}

await step("opens a Lua program's retainers level by level", () =>
  inViewerAndReport(recorded("lua.tell", "lua", "lua5.4", "../examples/lua/bus.lua"), async () => {
    await visitEveryPage();
    await open("Heap");
    await card("Largest retainers").getByRole("cell", { name: "Bus.listeners.shutdown" }).waitFor();
    for (const path of ["(globals)", "Bus", "Bus.listeners", "Bus.listeners.shutdown"]) {
      await card("Retainer tree")
        .locator("summary")
        .filter({ hasText: ` ${path} ` })
        .click();
    }
    await card("Retainer tree").getByText("4,980 more").waitFor();
  }),
);

await step("draws what another collector would cost", () =>
  inViewerAndReport(leakyLisp(), async () => {
    await open("Heap");
    await card("Under a generational collector").getByText("try a nursery of").waitFor();
    await card("Under a generational collector").locator("canvas").waitFor();
  }),
);

await step("names an MPI job's outlier, and draws its critical path", () =>
  inViewer(unevenJob(), async () => {
    await visitEveryPage();
    await open("Parallel");
    await card("Outliers").getByRole("link", { name: "Rank 2" }).waitFor();
    await card("Waiting").getByRole("link", { name: "Rank 2" }).waitFor();
    await card("Critical path").getByRole("link", { name: "Rank 2" }).waitFor();
    await card("Critical path").getByRole("link", { name: "Show it on the timeline" }).click();
    await page.waitForFunction(() => {
      const canvas = document.querySelector(".scroller canvas");
      if (!(canvas instanceof HTMLCanvasElement) || canvas.width === 0) return false;
      const pixels = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data;
      return new Uint32Array(pixels?.buffer ?? []).includes(0xff7e30b0);
    });
  }),
);

await step("says that a process died, and in which spans", () =>
  inViewer(killed(), async () => {
    await card("Unfinished").getByText("died before").waitFor();
    const spans = card("Unfinished").getByRole("link");
    await spans.first().waitFor();
    assert.deepEqual(await spans.allInnerTexts(), ["app.request", "app.query", "app.fetch"]);
    await spans.last().click();
    await selection.getByText("never ended").waitFor();
  }),
);

await step("shows a live trace's open spans growing, and follows its end", async () => {
  const path = join(folder, "live.tell");
  const host = startTicking(path);
  try {
    await once(host.stdout, "data");
    await inViewer(path, async (address) => {
      await card("Unfinished").getByRole("link", { name: "app.fetch" }).click();
      const length = selection.getByText("still running");
      const first = await length.innerText();
      await length.filter({ hasNotText: first }).waitFor();

      await page.goto(`${address}#timeline?from=0&to=2000000`);
      await page.getByRole("button", { name: "Follow the end" }).click();
      await page.getByRole("button", { name: "Follow the end" }).waitFor({ state: "detached" });
      const { end } = await (await fetch(`${address}trace`)).json();
      const picture = await page.waitForRequest((request) => {
        const from = new URL(request.url()).searchParams.get("from");
        return request.url().includes("picture?") && Number(from) > end;
      });
      const later = await (await fetch(`${address}trace`)).json();
      assert.ok(Number(new URL(picture.url()).searchParams.get("from")) < later.end);
    });
  } finally {
    host.kill();
    await once(host, "exit");
  }
});

await browser.close();
