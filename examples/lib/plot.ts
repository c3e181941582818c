import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { encodePng, type Rgb } from './raster.js';

type Range = readonly [low: number, high: number];
type Point = readonly [x: number, y: number];

/** One plot of a figure. Its heat map is drawn first, and its series over that. */
export interface Panel {
  title: string;
  subtitle?: string;
  x: Range;
  y: Range;
  xLabel?: string;
  yLabel?: string;
  /** Values at `gridPoints(x, y, size)`, shaded from 0 to `max`, by default the largest. */
  heat?: { values: ArrayLike<number>; max?: number };
  series?: readonly { style: 'line' | 'dots'; points: readonly Point[]; label?: string }[];
}

const SIDE = 260;
const MARGIN = { left: 56, right: 16, top: 48, bottom: 46 };
const SERIES_COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00'];
const HEAT_COLOURS: Rgb[] = [
  [255, 255, 255],
  [253, 212, 140],
  [232, 98, 60],
  [130, 24, 84],
  [28, 12, 60],
];

/** The centres of a size × size grid, row by row from the top left. */
export function gridPoints(x: Range, y: Range, size: number): [number, number][] {
  const along = ([from, to]: Range, cell: number): number => from + ((to - from) * (cell + 0.5)) / size;
  return Array.from({ length: size * size }, (_, i) => [along(x, i % size), along([y[1], y[0]], Math.floor(i / size))]);
}

function text(content: string | undefined, x: number, y: number, attributes = ''): string {
  if (content === undefined) return '';
  const escaped = content.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" ${attributes}>${escaped}</text>`;
}

/** Up to seven round numbers within a range. */
function ticks([low, high]: Range): number[] {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= 6)!;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) =>
    Number(((first + i) * step).toPrecision(6)),
  );
}

function heatImage({ values, max }: NonNullable<Panel['heat']>): string {
  const size = Math.sqrt(values.length);
  const top = max ?? Array.from(values).reduce((a, b) => Math.max(a, b));
  const png = encodePng(size, size, (x, y) => {
    const level = Math.min(Math.max(values[y * size + x] / top || 0, 0), 1) * (HEAT_COLOURS.length - 1);
    const [below, above] = [HEAT_COLOURS[Math.floor(level)], HEAT_COLOURS[Math.ceil(level)]];
    const blend = (channel: number): number => below[channel] + (above[channel] - below[channel]) * (level % 1);
    return [blend(0), blend(1), blend(2)];
  });
  return `<image width="${SIDE}" height="${SIDE}" href="data:image/png;base64,${png.toString('base64')}"/>`;
}

function drawPanel({ title, subtitle, x, y, xLabel, yLabel, heat, series = [] }: Panel): string {
  const left = (value: number): number => (SIDE * (value - x[0])) / (x[1] - x[0]);
  const top = (value: number): number => (SIDE * (y[1] - value)) / (y[1] - y[0]);
  const marks = series.map(({ style, points, label }, n) => {
    const colour = SERIES_COLOURS[n % SERIES_COLOURS.length];
    const places = points.map((point) => `${left(point[0]).toFixed(1)} ${top(point[1]).toFixed(1)}`);
    const path = style === 'line' ? `M${places.join('L')}` : places.map((place) => `M${place}h0.01`).join('');
    const stroke = style === 'line' ? 'stroke-width="1.8"' : 'stroke-width="3" stroke-opacity="0.6"';
    return (
      `<path d="${path}" fill="none" stroke="${colour}" stroke-linecap="round" ${stroke}/>` +
      text(label, SIDE - 8, 16 + 15 * n, `fill="${colour}" text-anchor="end"`)
    );
  });
  return [
    `<svg width="${SIDE}" height="${SIDE}">${heat ? heatImage(heat) : ''}${marks.join('')}</svg>`,
    `<rect width="${SIDE}" height="${SIDE}" fill="none" stroke="#888"/>`,
    text(title, SIDE / 2, subtitle ? -26 : -10, 'font-size="14" font-weight="bold"'),
    text(subtitle, SIDE / 2, -10),
    ...ticks(x).map((tick) => text(String(tick), left(tick), SIDE + 16)),
    ...ticks(y).map((tick) => text(String(tick), -6, top(tick) + 4, 'text-anchor="end"')),
    text(xLabel, SIDE / 2, SIDE + 34),
    text(yLabel, -SIDE / 2, -42, 'transform="rotate(-90)"'),
  ].join('\n');
}

/** An SVG file of square panels, `columns` to a row. */
export function figure(panels: readonly Panel[], columns = panels.length): string {
  const [width, height] = [MARGIN.left + SIDE + MARGIN.right, MARGIN.top + SIDE + MARGIN.bottom];
  const placed = panels.map((panel, n) => {
    const corner = `${(n % columns) * width + MARGIN.left} ${Math.floor(n / columns) * height + MARGIN.top}`;
    return `<g transform="translate(${corner})">\n${drawPanel(panel)}\n</g>\n`;
  });
  const size = `width="${columns * width}" height="${Math.ceil(panels.length / columns) * height}"`;
  return (
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="11" text-anchor="middle">\n` +
    `<rect width="100%" height="100%" fill="white"/>\n${placed.join('')}</svg>\n`
  );
}

/** Writes a picture, making its folder if need be, and says where it is. */
export function savePicture(path: string, picture: string | Uint8Array): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, picture);
  console.log(`Wrote ${path}`);
}
