import { useContext, useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { Folded } from "../parts";
import { Table } from "../Table";
import { lineColour, type Theme, useTheme } from "../theme";
import { type Axis, ticksOf } from "./axes";
import { type Period, ZoomContext } from "./zoom";

export interface Line {
  label: string;
  values: (number | null)[];
  style?: "line" | "steps" | "bars" | "spikes";
  colour?: string;
  dashed?: boolean;
  filled?: boolean;
}

export interface ChartProps {
  /** For those who cannot see it. */
  description: string;
  x: Axis;
  y: Axis;
  at: number[];
  lines: Line[];
  /** Each line stands on those before it. */
  stacked?: boolean;
  height?: number;
  /** Is given the index of the point that was clicked. */
  onPick?: ((index: number) => void) | undefined;
  /** The caller shows the values too, and better. */
  hasOwnTable?: boolean;
}

const font = "12px system-ui, sans-serif";

function axisOptions(axis: Axis, theme: Theme, upright: boolean): uPlot.Axis {
  const rule = { stroke: theme.rule, width: 1 };
  return {
    label: axis.label,
    font,
    labelFont: font,
    labelSize: 18,
    size: upright ? 66 : 28,
    stroke: theme.dim,
    grid: rule,
    ticks: { ...rule, size: 4 },
    splits: (plot, _, low, high) =>
      ticksOf(axis, low, high, upright ? plot.height / 45 : plot.width / 100),
    filter: (_, ticks) => ticks,
    values: (_, ticks) =>
      ticks.map((tick) =>
        axis
          .format(tick)
          .replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1")
          .replace(/^0 \S+$/, "0"),
      ),
  };
}

function pathsOf(line: Line): uPlot.Series.PathBuilder | undefined {
  if (line.style === "steps") return uPlot.paths.stepped?.({ align: 1 });
  if (line.style === "bars") return uPlot.paths.bars?.({ size: [0.8, 60] });
  if (line.style === "spikes") return uPlot.paths.bars?.({ size: [1, 3, 2] });
  return undefined;
}

function seriesOptions(props: ChartProps, line: Line, colour: string): uPlot.Series {
  const solid = props.stacked || line.style === "bars" || line.style === "spikes";
  return {
    label: line.label,
    stroke: colour,
    width: solid ? 0 : 1.75,
    fill: solid ? colour : line.filled ? `${colour}30` : undefined,
    dash: line.dashed ? [6, 4] : undefined,
    paths: pathsOf(line),
    points: { show: !solid && line.style !== "steps" && props.at.length < 60, size: 5 },
    value: (_plot, _value, _series, index) => {
      const value = index === null ? null : line.values[index];
      return value === null || value === undefined ? "" : props.y.format(value);
    },
  };
}

/** Lines with the heights that they are drawn at. A stack's top is drawn first. */
function layers(props: ChartProps, theme: Theme, hidden = new Set<unknown>()) {
  let below: (number | null)[] = [];
  const all = props.lines.map((line, index) => {
    const base = props.stacked ? below : [];
    below = line.values.map((value, at) =>
      props.stacked ? (hidden.has(line.label) ? 0 : (value ?? 0)) + (base[at] ?? 0) : value,
    );
    return { line, heights: below, colour: line.colour ?? lineColour(theme, index) };
  });
  return props.stacked ? all.reverse() : all;
}

function shadeMissing(plot: uPlot, missing: number[], colour: string) {
  const { left, top, width, height } = plot.bbox;
  plot.ctx.save();
  plot.ctx.fillStyle = `${colour}38`;
  for (let at = 0; at < missing.length; at += 2) {
    const from = Math.max(left, plot.valToPos(missing[at] ?? 0, "x", true));
    const to = Math.min(left + width, plot.valToPos(missing[at + 1] ?? 0, "x", true));
    if (from <= to) plot.ctx.fillRect(from, top, Math.max(2, to - from), height);
  }
  plot.ctx.restore();
}

function makePlot(
  props: ChartProps,
  theme: Theme,
  holder: HTMLElement,
  zoomTo: (period: Period) => void,
): uPlot {
  const { x, y } = props;
  const drawn = layers(props, theme);
  const options: uPlot.Options = {
    width: holder.clientWidth,
    height: props.height ?? 220,
    padding: [10, 28, 0, 0],
    scales: {
      x: { time: false, distr: x.log ? 3 : 1, range: (_, low, high) => x.range ?? [low, high] },
      y: { range: (_plot, _low, high) => y.range ?? [0, high * 1.05 || 1] },
    },
    axes: [axisOptions(x, theme, false), axisOptions(y, theme, true)],
    series: [
      { label: x.label, value: (_, value) => (value === null ? "" : x.format(value)) },
      ...drawn.map(({ line, colour }) => seriesOptions(props, line, colour)),
    ],
    cursor: { y: false, drag: { x: !!x.missing, setScale: false, dist: 5 }, points: { size: 7 } },
    hooks: {
      draw: [(plot) => shadeMissing(plot, x.missing ?? [], theme.lost)],
      setSeries: [
        (plot, _, change) => {
          if (change.show === undefined || !props.stacked) return;
          const hidden = new Set(plot.series.filter(({ show }) => !show).map(({ label }) => label));
          plot.setData([props.at, ...layers(props, theme, hidden).map(({ heights }) => heights)]);
        },
      ],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          const from = Math.floor(plot.posToVal(left, "x"));
          if (width > 0) zoomTo([from, Math.ceil(plot.posToVal(left + width, "x")) + 1]);
        },
      ],
    },
    legend: {
      markers: {
        width: 2,
        fill: () => "transparent",
        stroke: (_, series) => drawn[series - 1]?.colour ?? "transparent",
        dash: (_, series) => (drawn[series - 1]?.line.dashed ? "dotted" : "solid"),
      },
    },
  };
  return new uPlot(options, [props.at, ...drawn.map((layer) => layer.heights)], holder);
}

/** All that pointing at the chart would show. */
function Values({ at, lines, x, y, onPick }: ChartProps) {
  const place = (value: number, index: number) =>
    onPick ? (
      <button type="button" class="link" onClick={() => onPick(index)}>
        {x.format(value)}
      </button>
    ) : (
      x.format(value)
    );
  return (
    <Table
      rows={[...at.keys()]}
      columns={[
        { title: x.label, value: (index) => at[index], format: place },
        ...lines.map(({ label, values }) => ({
          title: label,
          value: (index: number) => values[index],
          format: (value: number) => y.format(value),
        })),
      ]}
    />
  );
}

export function Chart(props: ChartProps) {
  const holder = useRef<HTMLElement>(null);
  const theme = useTheme();
  const [zoom, zoomTo] = useContext(ZoomContext);
  // Callers make their props anew on each render, so it is the content that says when to redraw.
  const content = JSON.stringify(props);
  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const plot = makePlot(props, theme, element, zoomTo);
    plot.over.classList.toggle("pickable", props.onPick !== undefined);
    plot.over.addEventListener("click", () => {
      if (typeof plot.cursor.idx === "number") props.onPick?.(plot.cursor.idx);
    });
    const observer = new ResizeObserver(() => {
      if (element.clientWidth === plot.width) return;
      requestAnimationFrame(() =>
        plot.setSize({ width: element.clientWidth, height: plot.height }),
      );
    });
    observer.observe(element);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, [content, theme]);
  const { missing } = props.x;
  return (
    <>
      <figure class="chart" ref={holder} aria-label={props.description} />
      {missing && (
        <p class="note caption">
          {missing.length > 0 && "Events are missing from the shaded periods. "}
          {zoom ? (
            <button type="button" class="link" onClick={() => zoomTo()}>
              Show the whole run
            </button>
          ) : (
            "Drag to zoom."
          )}
        </p>
      )}
      {!props.hasOwnTable && (
        <Folded title="Values">
          <Values {...props} />
        </Folded>
      )}
    </>
  );
}
