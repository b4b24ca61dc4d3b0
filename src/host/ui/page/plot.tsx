import { BarController, BarElement, CategoryScale, Chart, LinearScale, Tooltip } from "chart.js";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

interface Props {
  title: string;
  labels: string[];
  /** Null draws no bar. */
  values: (number | null)[];
  /** A custom property of the style sheet. */
  colour: string;
  max?: number;
  format(value: number): string;
}

const BAR_ROOM_PX = 34;
const AXIS_ROOM_PX = 36;

function draw(canvas: HTMLCanvasElement, { labels, values, colour, max, format }: Props): Chart {
  const style = getComputedStyle(canvas);
  const ticks = { color: style.getPropertyValue("--quiet"), font: { family: style.fontFamily } };
  return new Chart(canvas, {
    type: "bar",
    data: {
      labels,
      datasets: [{ data: values, backgroundColor: style.getPropertyValue(colour), borderRadius: 3, barThickness: 16 }],
    },
    options: {
      indexAxis: "y",
      animation: false,
      maintainAspectRatio: false,
      plugins: { tooltip: { displayColors: false, callbacks: { label: ({ parsed }) => format(parsed.x ?? 0) } } },
      scales: {
        x: {
          min: 0,
          max,
          grid: { color: style.getPropertyValue("--line") },
          border: { display: false },
          ticks: { ...ticks, maxTicksLimit: 6, callback: (value) => format(Number(value)) },
        },
        y: { grid: { display: false }, border: { display: false }, ticks: { ...ticks, autoSkip: false } },
      },
    },
  });
}

export function Bars(props: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    let chart: Chart | null = null;
    const redraw = (): void => {
      chart?.destroy();
      chart = canvas.current && draw(canvas.current, props);
    };
    redraw();
    scheme.addEventListener("change", redraw);
    return () => {
      scheme.removeEventListener("change", redraw);
      chart?.destroy();
    };
  }, [JSON.stringify(props)]);
  return (
    <section class="card">
      <h3>{props.title}</h3>
      <div class="plot" style={{ height: `${props.labels.length * BAR_ROOM_PX + AXIS_ROOM_PX}px` }}>
        <canvas ref={canvas} role="img" aria-label={`${props.title}, by model. The table below has the figures.`} />
      </div>
    </section>
  );
}
