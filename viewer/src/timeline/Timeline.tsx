import { useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import type { Address } from "../address";
import { useSession } from "../api/hooks";
import { counted, formatCount } from "../format";
import { useTheme } from "../theme";
import { Board } from "./Board";
import { Controls } from "./controls";
import { Details } from "./Details";

function describeMessages({ pictures, view }: Board): string {
  const { messages, arrowEvery } = pictures;
  if (messages === 0) return "";
  if (pictures.legibleArrows(view).length === 0)
    return `Zoom in to see the ${counted(messages, "message")} here.`;
  return arrowEvery > 1 ? `One message in ${formatCount(arrowEvery)} is drawn.` : "";
}

function Toolbar({ board }: { board: Board }) {
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") board.search(event.shiftKey);
    if (event.key !== "Escape") return;
    board.select({ event: board.event });
    document.querySelector<HTMLElement>(".scroller")?.focus();
  };
  return (
    <div class="toolbar">
      <input
        type="search"
        aria-label="Search"
        placeholder="Find a type, name, label or address"
        value={board.searchText}
        onInput={(event) => {
          board.searchText = event.currentTarget.value;
        }}
        onKeyDown={onKeyDown}
      />
      <button type="button" onClick={() => board.search(true)}>
        Previous
      </button>
      <button type="button" onClick={() => board.search(false)}>
        Next
      </button>
      <output class="note">{board.remark}</output>
      <span class="note push">{describeMessages(board)}</span>
      <button type="button" onClick={() => board.showAll()}>
        Show everything
      </button>
    </div>
  );
}

export function Timeline({ address }: { address: Address }) {
  const { trace } = useSession();
  const theme = useTheme();
  const [, render] = useReducer<number, void>((count) => count + 1, 0);
  const [board] = useState(() => new Board(trace, theme, render));
  const scroller = useRef<HTMLDivElement>(null);
  const spacer = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const tip = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    if (!scroller.current || !spacer.current || !canvas.current || !tip.current) return;
    const stop = new AbortController();
    board.attach(scroller.current, spacer.current, canvas.current);
    new Controls(board, canvas.current, tip.current).listen(stop.signal);
    const observer = new ResizeObserver(() => board.redraw());
    observer.observe(scroller.current);
    scroller.current.focus();
    return () => {
      stop.abort();
      observer.disconnect();
      board.detach();
    };
  }, [board]);
  useLayoutEffect(() => board.update(trace, theme), [board, trace, theme]);
  useLayoutEffect(() => {
    board.goTo(address.parameters);
  }, [board, address]);

  return (
    <main class="timeline">
      <Toolbar board={board} />
      <div class="stage">
        <div
          class="scroller"
          ref={scroller}
          role="application"
          aria-label="Timeline"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it is driven by keys
          tabIndex={0}
          onScroll={() => board.moved()}
        >
          <div class="pinned">
            <canvas ref={canvas} />
          </div>
          <div ref={spacer} />
        </div>
        <div class="tip" ref={tip} hidden />
      </div>
      <Details board={board} />
    </main>
  );
}
