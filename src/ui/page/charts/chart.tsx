/** Renders an Observable Plot chart at the full width of its container. */
import { plot, type PlotOptions } from '@observablehq/plot';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { printable } from '../../text/printable.js';
import { useWidth } from '../common/use-width.js';

export const CHARACTER_PIXELS = 7;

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
  /** Called on a click, with its place in the units of the axes. */
  onPick?: (place: { x: number; y: number }, width: number) => void;
}

export function Chart({ label, draw, deps, onPick }: Props) {
  const [container, width] = useWidth();
  const drawing = useRef<ReturnType<typeof plot>>();
  useLayoutEffect(() => {
    if (width === 0) return;
    drawing.current = plot({ width, className: 'drawing', ...draw(width) });
    // The container's label describes the chart. Plot's own labels, such as "rect", are noise.
    drawing.current.setAttribute('aria-hidden', 'true');
    container.current?.replaceChildren(drawing.current);
  }, [width, ...deps]);

  // Plot's own value for the pointer is a frame late, so a tap would pick the previous datum.
  function onClick({ clientX, clientY }: MouseEvent): void {
    if (!onPick || !drawing.current) return;
    const { left, top } = drawing.current.getBoundingClientRect();
    const invert = (axis: 'x' | 'y', pixels: number) =>
      Number(drawing.current?.scale(axis)?.invert?.(pixels));
    onPick({ x: invert('x', clientX - left), y: invert('y', clientY - top) }, width);
  }

  return (
    <div
      ref={container}
      class={onPick ? 'chart picks' : 'chart'}
      role="img"
      aria-label={printable(label)}
      // Plot would pin its tip on one press, and clear it on the next.
      onPointerDownCapture={(event) => event.stopPropagation()}
      onClick={onClick}
    />
  );
}
