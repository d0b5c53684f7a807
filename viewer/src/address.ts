// The address bar holds the view, as #page?name=value.
import { useEffect, useState } from "preact/hooks";
import { addressOf, type Parameters } from "./api/client";

export interface Address {
  page: string;
  parameters: URLSearchParams;
}

function addressIn(hash: string): Address {
  const [page = "", ...query] = hash.slice(1).split("?");
  return { page, parameters: new URLSearchParams(query.join("?")) };
}

/** Changes when the user follows a link or goes back, but not with `remember`. */
export function useAddress(): Address {
  const [address, setAddress] = useState(() => addressIn(location.hash));
  useEffect(() => {
    // Not `location`: the event comes late, and `remember` may have written the old view there.
    const update = ({ newURL }: HashChangeEvent) => setAddress(addressIn(new URL(newURL).hash));
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return address;
}

const lastViews = new Map([[addressIn(location.hash).page, location.hash]]);

export function linkTo(page: string, parameters?: Parameters): string {
  return parameters ? `#${addressOf(page, parameters)}` : (lastViews.get(page) ?? `#${page}`);
}

/** Notes the page's view, without a step in the history. */
export function remember(page: string, parameters: Parameters): void {
  const link = linkTo(page, parameters);
  lastViews.set(page, link);
  if (addressIn(location.hash).page === page) history.replaceState(null, "", link);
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
