import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Analyses, Answers } from "./answers";
import { addressOf, ask, isReport, messageOf, type Parameters } from "./client";
import type { Status, Trace } from "./types";

export interface Session {
  trace: Trace;
  status: Status;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("no trace has been opened");
  return session;
}

const settled: Status = { generation: 0, progress: 1, chartsReady: true, live: false, trouble: "" };

/** Follows the server: its summaries as they are built, and a trace as it grows. */
export function useServer(): { session?: Session; error?: string } {
  const [state, setState] = useState<{ session?: Session; error?: string }>({});
  useEffect(() => {
    let seen = "";
    let timer = 0;
    const poll = async () => {
      let delay = 2000;
      try {
        const status = isReport ? settled : await ask("status");
        delay = status.progress < 1 ? 300 : 700;
        if (JSON.stringify(status) !== seen) {
          setState({ session: { status, trace: await ask("trace") } });
          seen = JSON.stringify(status);
        }
      } catch (error) {
        seen = "";
        setState((last) => ({ ...last, error: messageOf(error) }));
      }
      if (!isReport) timer = window.setTimeout(poll, delay);
    };
    poll();
    return () => clearTimeout(timer);
  }, []);
  return state;
}

export interface Answer<T> {
  value?: T;
  error?: string;
}

/**
 * Asks nothing while `parameters` is null. As a trace grows it asks again, one question at a
 * time, and keeps the last answer meanwhile.
 */
export function useAnswer<Question extends keyof Answers>(
  question: Question,
  parameters: Parameters | null = {},
): Answer<Answers[Question]> {
  const address = parameters ? addressOf(question, parameters) : undefined;
  const { generation } = useSession().status;
  const [answer, setAnswer] = useState<Answer<Answers[Question]> & { address?: string }>({});
  const latest = useRef(generation);
  const refresh = useRef(() => {});
  latest.current = generation;

  useEffect(() => {
    if (!parameters) return;
    const stop = new AbortController();
    let asked = -1;
    let busy = false;
    refresh.current = async () => {
      if (busy) return;
      busy = true;
      while (asked !== latest.current && !stop.signal.aborted) {
        asked = latest.current;
        const next = await ask(question, parameters, { signal: stop.signal }).then(
          (value) => ({ value }),
          (error) => ({ error: messageOf(error) }),
        );
        if (!stop.signal.aborted) setAnswer({ address, ...next });
      }
      busy = false;
    };
    return () => stop.abort();
  }, [address]);
  useEffect(() => {
    refresh.current();
  }, [address, generation]);

  return answer.address === address ? answer : {};
}

/** A report's JSON, if the trace has anything for that report. */
export function useAnalysis<Name extends keyof Analyses>(
  name: Name,
  parameters: Parameters | null = {},
): Answer<Answers[Name]> & { applies: boolean } {
  const applies = useSession().trace.analyses.includes(name);
  return { ...useAnswer(name, applies ? parameters : null), applies };
}
