/** Renders an Observable Plot chart at the full width of its container. */
import { plot, type PlotOptions } from '@observablehq/plot';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { printable } from '../../text/printable.js';

export const CHARACTER_PIXELS = 7;

/** Truncates a name in the middle so that it fits beside a plot. */
export function shortenName(name: string, maxLength = 24): string {
  const text = printable(name);
  const half = Math.floor((maxLength - 1) / 2);
  return text.length > maxLength ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
}

export function widthOf(labels: readonly string[]): number {
  return Math.max(0, ...labels.map(({ length }) => length)) * CHARACTER_PIXELS;
}

/**
 * The opacity for a pass rate. It is never 0, so that "none passed" looks different from "none
 * ran".
 */
export function opacityOf({ share }: { share?: number }): number {
  return 0.13 + 0.87 * (share ?? 1);
}

interface Props {
  /** A description of the chart for screen readers. */
  label: string;
  draw: (width: number) => PlotOptions;
  /** The chart is redrawn when any of these values changes. */
  deps: unknown[];
  /** Called on a click, with the datum under the pointer. */
  onPick?: (datum: unknown) => void;
}

export function Chart({ label, draw, deps, onPick }: Props) {
  const container = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth(container.current?.clientWidth ?? 0));
    if (container.current) observer.observe(container.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (width === 0) return;
    const drawing = plot({ width, className: 'drawing', ...draw(width) });
    drawing.addEventListener('click', () => {
      if (drawing.value) onPick?.(drawing.value);
    });
    container.current?.replaceChildren(drawing);
  }, [width, ...deps]);
  return (
    <div
      ref={container}
      class={onPick ? 'chart picks' : 'chart'}
      role="img"
      aria-label={printable(label)}
    />
  );
}
