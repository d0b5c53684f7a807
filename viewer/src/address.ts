// The address bar holds the view, as #page?name=value.
import { useEffect, useState } from "preact/hooks";
import { addressOf, type Parameters } from "./api/client";

export interface Address {
  page: string;
  parameters: URLSearchParams;
}

function currentAddress(): Address {
  const [page = "", ...query] = location.hash.slice(1).split("?");
  return { page, parameters: new URLSearchParams(query.join("?")) };
}

/** Changes when the user follows a link or goes back, but not with `remember`. */
export function useAddress(): Address {
  const [address, setAddress] = useState(currentAddress);
  useEffect(() => {
    const update = () => setAddress(currentAddress());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return address;
}

const lastViews = new Map<string, string>();

export function linkTo(page: string, parameters?: Parameters): string {
  return parameters ? `#${addressOf(page, parameters)}` : (lastViews.get(page) ?? `#${page}`);
}

/** Notes the page's view, without a step in the history. */
export function remember(page: string, parameters: Parameters): void {
  const link = linkTo(page, parameters);
  lastViews.set(page, link);
  if (currentAddress().page === page) history.replaceState(null, "", link);
}

/** Numbers written as 1_2_3. Nothing unless there are `count` of them. */
export function numbersIn(text: string | null, count: number): number[] | undefined {
  const numbers = text ? text.split("_").map(Number) : [];
  return numbers.length === count && numbers.every(Number.isFinite) ? numbers : undefined;
}

/** The timeline around a period. `select` may name a pause, an event or a process to go to. */
export function linkToMoment(time: number, duration: number, select: Parameters = {}): string {
  const margin = Math.max(duration / 2, 50);
  const from = Math.floor(time - margin);
  return linkTo("timeline", { from, to: Math.ceil(time + duration + margin), ...select });
}
