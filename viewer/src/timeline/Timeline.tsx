import { useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import type { Address } from "../address";
import { useAnalysis, useSession } from "../api/hooks";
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

function CriticalPathSwitch({ board }: { board: Board }) {
  const path = useAnalysis("profile", board.showsPath ? {} : null).value?.critical_path;
  useLayoutEffect(() => {
    board.path = path?.segments;
    board.redraw();
  }, [board, path]);
  const onChange = () => {
    board.showsPath = !board.showsPath;
    board.moved();
  };
  const isPart = path && path.segments.length < path.segment_count;
  return (
    <label class="note">
      <input type="checkbox" checked={board.showsPath} onChange={onChange} /> Critical path
      {isPart && ` (its ${formatCount(path.segments.length)} longest parts)`}
    </label>
  );
}

const focusBoard = () => document.querySelector<HTMLElement>(".scroller")?.focus();

function Toolbar({ board }: { board: Board }) {
  const { live } = useSession().status;
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") board.search(event.shiftKey);
    if (event.key !== "Escape") return;
    board.select({ event: board.event });
    focusBoard();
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
      <input
        class="short"
        aria-label="Find a row"
        placeholder="Find a row"
        onKeyDown={({ key, currentTarget }) => {
          if (key === "Enter") board.findRow(currentTarget.value);
          if (key === "Escape") focusBoard();
        }}
      />
      <output class="note">{board.remark}</output>
      <span class="note push">{describeMessages(board)}</span>
      {board.trace.types.some(({ name }) => name.startsWith("par.")) && (
        <CriticalPathSwitch board={board} />
      )}
      {live && !board.view.showsEnd && (
        <button type="button" class="primary" onClick={() => board.showEnd()}>
          Follow the end
        </button>
      )}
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
