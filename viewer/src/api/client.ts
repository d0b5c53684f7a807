// Asks the server or, in a report, looks up the answers that the page carries.
import type { Answers } from "./answers";

const carried = document.getElementById("answers")?.textContent;
const answers = carried ? (JSON.parse(carried) as Record<string, unknown>) : undefined;

export const isReport = answers !== undefined;

/** The page shows one run, and is loaded anew for another, so that nothing of this one is kept. */
export const currentRun = Number(new URLSearchParams(location.search).get("run")) || 0;
export const linkToRun = (run: number, page: string) => `?run=${run}#${page}`;

const inRun = (run: number, address: string) => (run === 0 ? address : `${run}/${address}`);

/** Whether asking could succeed. A report carries answers for a few processes and runs only. */
export function canAsk(question: keyof Answers, parameters: Parameters): boolean {
  return answers === undefined || inRun(currentRun, addressOf(question, parameters)) in answers;
}

export const canAskRun = (run: number) => answers === undefined || inRun(run, "trace") in answers;

export type Parameters = Record<string, string | number | undefined>;

export function addressOf(question: string, parameters: Parameters = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined) query.set(name, String(value));
  }
  const text = query.toString();
  return text ? `${question}?${text}` : question;
}

async function fetchAnswer(address: string, init: RequestInit): Promise<unknown> {
  const response = await fetch(address, init);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export async function ask<Question extends keyof Answers>(
  question: Question,
  parameters: Parameters = {},
  init: RequestInit = {},
): Promise<Answers[Question]> {
  const address = inRun(currentRun, addressOf(question, parameters));
  const answer = answers ? answers[address] : await fetchAnswer(address, init);
  if (answer === undefined) throw new Error("This is not in the report.");
  if (answer !== null && typeof answer === "object" && "failure" in answer) {
    throw new Error(String(answer.failure));
  }
  return answer as Answers[Question];
}

/** For what may take long: `signal`, or leaving the page, stops the server's work too. */
export async function askJob<Question extends keyof Answers>(
  question: Question,
  parameters: Parameters,
  signal: AbortSignal,
  body?: string,
): Promise<Answers[Question]> {
  const job = crypto.randomUUID();
  const cancel = () => {
    fetch(addressOf("cancel", { job }), { keepalive: true }).catch(() => {});
  };
  signal.addEventListener("abort", cancel);
  addEventListener("pagehide", cancel);
  try {
    const post = body === undefined ? {} : { method: "POST", body };
    return await ask(question, { ...parameters, job }, { signal, ...post });
  } finally {
    signal.removeEventListener("abort", cancel);
    removeEventListener("pagehide", cancel);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
