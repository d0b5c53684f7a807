// Asks the server or, in a report, looks up the answers that the page carries.

const carried = document.getElementById("answers")?.textContent;
const answers = carried ? (JSON.parse(carried) as Record<string, unknown>) : undefined;

export const isReport = answers !== undefined;

/** Whether asking could succeed. A report carries charts for a few processes only. */
export function canAsk(address: string): boolean {
  return answers === undefined || address in answers;
}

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

export async function ask<T>(address: string, init: RequestInit = {}): Promise<T> {
  const answer = answers ? answers[address] : await fetchAnswer(address, init);
  if (answer === undefined) throw new Error("This is not in the report.");
  if (answer !== null && typeof answer === "object" && "failure" in answer) {
    throw new Error(String(answer.failure));
  }
  return answer as T;
}

/** For what may take long: `signal`, or leaving the page, stops the server's work too. */
export async function askJob<T>(
  question: string,
  parameters: Parameters,
  signal: AbortSignal,
  body?: string,
): Promise<T> {
  const job = crypto.randomUUID();
  const cancel = () => {
    fetch(addressOf("cancel", { job }), { keepalive: true }).catch(() => {});
  };
  signal.addEventListener("abort", cancel);
  addEventListener("pagehide", cancel);
  try {
    const post = body === undefined ? {} : { method: "POST", body };
    return await ask<T>(addressOf(question, { ...parameters, job }), { signal, ...post });
  } finally {
    signal.removeEventListener("abort", cancel);
    removeEventListener("pagehide", cancel);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
