// A flame graph, outermost frames on top. Each frame is a button, which zooms to it.
import { useMemo, useState } from "preact/hooks";
import type { Stacks } from "../api/heap";
import { formatShare, formatSize, printable } from "../format";
import { fillOf } from "../theme";

interface Frame {
  name: string;
  weight: number;
  depth: number;
  parent?: Frame;
  children: Map<string, Frame>;
}

interface Box {
  frame: Frame;
  left: number;
  width: number;
}

const rowHeight = 19;
/** As a share of the width. */
const narrowest = 0.002;

function treeOf({ stacks, total }: Stacks): Frame {
  const root: Frame = { name: "all", weight: total, depth: 0, children: new Map() };
  const rest = stacks.reduce((left, stack) => left - stack.weight, total);
  for (const { frames, weight } of [...stacks, { frames: ["(lighter stacks)"], weight: rest }]) {
    let frame = root;
    for (const name of frames) {
      const parent = frame;
      frame = parent.children.get(name) ?? {
        name,
        weight: 0,
        depth: parent.depth + 1,
        parent,
        children: new Map(),
      };
      frame.weight += weight;
      parent.children.set(name, frame);
    }
  }
  return root;
}

function boxesUnder(focus: Frame): Box[] {
  const boxes: Box[] = [];
  for (let frame = focus.parent; frame; frame = frame.parent)
    boxes.unshift({ frame, left: 0, width: 1 });
  const place = (frame: Frame, left: number) => {
    const width = frame.weight / focus.weight;
    if (!(width >= narrowest)) return;
    boxes.push({ frame, left, width });
    let next = left;
    for (const child of [...frame.children.values()].sort((a, b) => b.weight - a.weight)) {
      place(child, next);
      next += child.weight / focus.weight;
    }
  };
  place(focus, 0);
  return boxes;
}

export function Flame({ stacks }: { stacks: Stacks }) {
  const root = useMemo(() => treeOf(stacks), [stacks]);
  const [zoom, setZoom] = useState({ root, focus: root });
  const [pointed, setPointed] = useState<Frame>();
  const focus = zoom.root === root ? zoom.focus : root;
  const boxes = useMemo(() => boxesUnder(focus), [focus]);
  const depth = boxes.reduce((deepest, box) => Math.max(deepest, box.frame.depth), 0);
  const describe = (frame: Frame) =>
    `${printable(frame.name)}: ${formatSize(frame.weight)} (${formatShare(frame.weight / root.weight)})`;
  return (
    <>
      <div class="flame">
        <div style={{ height: `${(depth + 1) * rowHeight}px` }}>
          {boxes.map(({ frame, left, width }) => (
            <button
              key={frame}
              type="button"
              aria-label={describe(frame)}
              style={{
                top: `${frame.depth * rowHeight}px`,
                left: `${left * 100}%`,
                width: `${width * 100}%`,
                background:
                  frame.depth <= focus.depth - 1 || frame === root ? "#cccccc" : fillOf(frame.name),
              }}
              onClick={() => setZoom({ root, focus: frame })}
              onPointerEnter={() => setPointed(frame)}
              onFocus={() => setPointed(frame)}
            >
              {width > 0.02 && printable(frame.name)}
            </button>
          ))}
        </div>
      </div>
      <p class="note caption">{describe(pointed ?? focus)}</p>
    </>
  );
}
