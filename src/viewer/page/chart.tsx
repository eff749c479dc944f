import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import type { Mark } from '../../sessions/story.ts';
import { count, grouped } from '../../text/time.ts';
import type { Output } from '../operations.ts';

type Data = Output<'session'>['chart'];

const KINDS: Mark['kind'][] = ['break point', 'warning', 'compaction'];
const HEIGHT = 220;

/** Points are spaced evenly, not by the clock: a lunch break would otherwise take most of the width. */
function plot(element: HTMLElement, { points, marks, limit }: Data): uPlot {
  const colour = (name: string) => (): string => getComputedStyle(element).getPropertyValue(`--${name}`);
  const time = (index: number): string =>
    new Date(points[index]?.[0] ?? 0).toLocaleTimeString(undefined, { hour: '2-digit', minute: '2-digit' });
  const indexOf = ({ at }: Mark): number =>
    Math.max(
      0,
      points.findLastIndex(([when]) => when <= at),
    );
  const marked = KINDS.map((kind) => new Set(marks.filter((mark) => mark.kind === kind).map(indexOf)));
  const tokens = points.map(([, used]) => used);
  const axis = { stroke: colour('muted'), grid: { stroke: colour('line'), width: 1 }, ticks: { show: false } };
  const dots = (kind: string, index: number): uPlot.Series => ({
    paths: () => null,
    points: { show: true, size: 10 + 2 * index, fill: colour(kind.replace(' ', '-')), stroke: colour('card') },
  });
  const options: uPlot.Options = {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 28, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false }, y: { range: [0, 1.05 * Math.max(limit, ...tokens)] } },
    axes: [
      {
        ...axis,
        grid: { show: false },
        space: 90,
        incrs: [1, 2, 5, 10, 20, 50, 100, 500, 2_000],
        values: (_, ticks) => ticks.map(time),
        size: 28,
      },
      { ...axis, values: (_, ticks) => ticks.map((tick) => (tick ? `${tick / 1000}k` : '0')) },
    ],
    series: [
      {},
      { stroke: colour('accent'), fill: colour('wash'), width: 2, points: { show: false } },
      { stroke: colour('muted'), dash: [6, 6], points: { show: false } },
      ...KINDS.map(dots),
    ],
  };
  const series = marked.map((indexes) => tokens.map((used, index) => (indexes.has(index) ? used : null)));
  return new uPlot(options, [tokens.map((_, index) => index), tokens, tokens.map(() => limit), ...series], element);
}

export function ContextChart({ chart }: { chart: Data }): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = holder.current as HTMLDivElement;
    const drawn = plot(element, chart);
    const resize = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    const [theme, redraw] = [matchMedia('(prefers-color-scheme: dark)'), (): void => drawn.redraw()];
    resize.observe(element);
    theme.addEventListener('change', redraw);
    return () => {
      resize.disconnect();
      theme.removeEventListener('change', redraw);
      drawn.destroy();
    };
  }, [chart]);
  const peak = grouped(Math.max(...chart.points.map(([, used]) => used)));
  return (
    <>
      <div ref={holder} class="chart" role="img" aria-label={`Context use over time, peaking at ${peak} tokens`} />
      <p class="legend small muted">
        <span>Peak {peak} tokens</span>
        <span data-mark="limit">compacts at about {grouped(chart.limit)}</span>
        {KINDS.filter((kind) => chart.marks.some((mark) => mark.kind === kind)).map((kind) => (
          <span key={kind} data-mark={kind}>
            {count(chart.marks.filter((mark) => mark.kind === kind).length, kind)}
          </span>
        ))}
      </p>
    </>
  );
}
