/** Links to other addresses of the page. */
import type { ComponentChildren } from 'preact';
import { ARM_OUTCOMES } from '../../../../projections/dashboard/grid-filter.js';
import { formatAddress, type Address } from './address.js';
import { navigate, useAddress } from './navigation.js';

/** The run to open. Without `run` or `seed`, the page chooses one of the arm's runs. */
export interface RunSelection {
  task: string;
  arm: string;
  seed?: number;
  run?: string;
}

const unset = (...keys: (keyof Address)[]): Address =>
  Object.fromEntries(keys.map((key) => [key, undefined]));

export const NO_FILTER = unset(...ARM_OUTCOMES, 'list', 'find');
export const NO_RUNS = unset('task', 'arm', 'seed', 'run', 'besideArm', 'beside');

function addressOfRun({ task, arm, seed, run }: RunSelection): Address {
  return { ...NO_RUNS, task, arm, seed, run };
}

export function openRun(selection: RunSelection): void {
  navigate(addressOfRun(selection));
}

interface LinkProps {
  /** The keys of the address to change. */
  to: Address;
  onFollow?: () => void;
  children: ComponentChildren;
}

/** A real link, so that it can also be copied or opened in a new tab. */
export function Link({ to, onFollow, children }: LinkProps) {
  const address = useAddress();
  function onClick(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
    onFollow?.();
  }
  return (
    <a href={formatAddress({ ...address, ...to })} onClick={onClick}>
      {children}
    </a>
  );
}

export function RunLink({ run, children }: { run: RunSelection; children: ComponentChildren }) {
  return <Link to={addressOfRun(run)}>{children}</Link>;
}

function revealGrid(): void {
  document.getElementById('grid')?.scrollIntoView();
  document.getElementById('grid-count')?.focus({ preventScroll: true });
}

/** Shows only the tasks of a `TaskList` in the grid. */
export function TaskListLink({ id, children }: { id: string; children: ComponentChildren }) {
  return (
    <Link to={{ ...NO_FILTER, list: id }} onFollow={revealGrid}>
      {children}
    </Link>
  );
}
