// Holds the types of src/api/answers.ts against the JSON that the tool really sends.
import assert from "node:assert/strict";
import { relative } from "node:path";
import { test } from "node:test";
import ts from "typescript";
import { startViewer } from "./harness.mjs";
import {
  heldUp,
  holding,
  killed,
  leakyLisp,
  madeUp,
  recorded,
  TOOL,
  unevenJob,
} from "./samples.mjs";

const source = "src/api/answers.ts";
const program = ts.createProgram([source], { strict: true, lib: ["lib.es5.d.ts"], types: [] });
const checker = program.getTypeChecker();
const declared = program
  .getSourceFile(source)
  ?.statements.filter(ts.isInterfaceDeclaration)
  .find((statement) => statement.name.text === "Answers");
assert.ok(declared, `${source} has no interface Answers`);
const answers = checker.getTypeAtLocation(declared);

/** @param {ts.Symbol} member */
function placeOf(member) {
  const node = member.valueDeclaration ?? declared;
  const file = node?.getSourceFile();
  const line = (file?.getLineAndCharacterOfPosition(node?.getStart() ?? 0).line ?? 0) + 1;
  return `viewer/${relative(".", file?.fileName ?? "")}:${line}: ${member.name}`;
}

/** The members that some answer has had. @type {Set<string>} */
const met = new Set();

/**
 * The ways in which `value` is not of `type`. Members that the type does not name are no fault.
 * @param {ts.Type} type
 * @param {unknown} value
 * @param {string} place Of the member that has this type.
 * @returns {string[]}
 */
function faults(type, value, place) {
  const found = value === undefined ? "missing" : JSON.stringify(value).slice(0, 60);
  const wrong = () => [`${place} is declared as ${checker.typeToString(type)}, but is ${found}`];
  if (type.isUnion()) {
    const each = type.types.map((choice) => faults(choice, value, place));
    if (each.some((list) => list.length === 0)) return [];
    return each.flat().some((fault) => !fault.startsWith(`${place} `))
      ? each.flat().filter((fault) => !fault.startsWith(`${place} `))
      : wrong();
  }
  if (!isObject(type)) {
    const fits = [value === null ? "null" : typeof value, JSON.stringify(value)];
    return fits.includes(checker.typeToString(type)) ? [] : wrong();
  }
  if (typeof value !== "object" || !value || Array.isArray(value) !== checker.isArrayType(type)) {
    return wrong();
  }
  const item = itemOf(type);
  if (item) return Object.values(value).flatMap((each) => faults(item, each, place));
  return type.getProperties().flatMap((member) => {
    if (member.name in value) met.add(placeOf(member));
    const content = Reflect.get(value, member.name);
    return faults(checker.getTypeOfSymbol(member), content, placeOf(member));
  });
}

/** @param {ts.Type} type */
const isObject = (type) => (type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) !== 0;
/** @param {ts.Type} type Has one if it is an array or a Record. */
const itemOf = (type) => type.getNumberIndexType() ?? type.getStringIndexType();

/**
 * @param {ts.Type} type
 * @returns {string[]} The outermost members that no answer has had.
 */
function unmet(type) {
  if (type.isUnion()) return type.types.flatMap(unmet);
  if (!isObject(type)) return [];
  const item = itemOf(type);
  if (item) return unmet(item);
  return type
    .getProperties()
    .filter((member) => !member.name.endsWith("_left_out"))
    .flatMap((member) =>
      met.has(placeOf(member)) ? unmet(checker.getTypeOfSymbol(member)) : [placeOf(member)],
    );
}

/**
 * Asks a viewer of `input` every question, and gives the faults in its answers.
 * @param {string} input
 */
async function faultsIn(input) {
  const { server, address } = await startViewer(TOOL, input);
  /** @type {string[]} */
  const found = [];
  /**
   * @param {string} question
   * @param {Record<string, string | number>} parameters
   * @param {string} [body]
   */
  const ask = async (question, parameters = {}, body = undefined) => {
    const query = Object.entries(parameters).map((pair) => pair.join("="));
    const init = body === undefined ? {} : { method: "POST", body };
    const answer = await (await fetch(`${address}${question}?${query.join("&")}`, init)).json();
    assert.ok(!answer?.failure, `${question}: ${answer?.failure}`);
    const member = answers.getProperty(question);
    // A report may offer the page more than it asks for.
    if (member) {
      met.add(placeOf(member));
      found.push(...faults(checker.getTypeOfSymbol(member), answer, placeOf(member)));
    }
    return answer;
  };
  try {
    while ((await ask("status")).progress < 1) await new Promise((go) => setTimeout(go, 50));
    const trace = await ask("trace");
    const heap = trace.analyses.includes("heap") ? await ask("heap") : undefined;
    const process = heap?.processes[0].process ?? 0;
    for (const name of [...trace.analyses, "meters", "open", "tables"])
      await ask(name, { process });
    const whole = { from: trace.start, to: trace.end + 1 };
    const rows = [...trace.streams.keys()].map((id) => `s${id}`).join(",");
    await ask("compare", { with: 0 });
    await ask("charts", { process: 0 });
    await ask("picture", { ...whole, cells: 100, rows: `${rows},c0` });
    await ask("tally", whole, `${rows},c0`);
    await ask("breakdown", { ...whole, stream: 0 });
    for (const form of ["sql", "csv", "json"]) await ask(form, {}, "SELECT 1, NULL");
    const start = { time: trace.start, stream: 0, sequence: 0 };
    await ask("search", { ...start, text: "par.send" });
    const event = await ask("search", { ...start, text: "oddity" });
    if (event) {
      const { time, stream, sequence, type } = event;
      await ask("event", { time, stream, sequence });
      await ask("pick", { time, type, rows: `s${stream}`, duration: 0 });
    }
  } finally {
    server.kill();
  }
  return found;
}

await test("the page's types are those of the real JSON", async () => {
  const found = [
    ...(await faultsIn(madeUp(50_000))),
    ...(await faultsIn(heldUp())),
    ...(await faultsIn(leakyLisp())),
    ...(await faultsIn(killed())),
    ...(await faultsIn(unevenJob())),
    ...(await faultsIn(recorded("dd.tell", "malloc", ...holding(3).split(" ")))),
  ];
  const advice = "Change these types to match the JSON; `make lint` then shows the pages to mend";
  assert.ok(found.length === 0, `${advice}:\n${[...new Set(found)].join("\n")}`);
});

await test("every member of those types has been tested", () => {
  const places = [...new Set(unmet(answers))];
  const advice =
    "No answer had these. If the JSON has lost one, take it out of its type. Otherwise add " +
    "events that give it to tests/viewer/sample.hpp, or its question to viewer/test/answers.mjs";
  assert.ok(places.length === 0, `${advice}:\n${places.join("\n")}`);
});
