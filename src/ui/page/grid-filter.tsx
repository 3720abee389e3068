/** The controls that narrow the grid, and the count of the tasks that are left. */
import { useEffect, useState } from 'preact/hooks';
import { formatInteger, plural } from '../../../projections/base/format.js';
import { ARM_OUTCOMES, type ArmOutcome } from '../../../projections/dashboard/grid-filter.js';
import type { Grid } from '../../../projections/dashboard/grid.js';
import type { TaskList } from '../../../projections/dashboard/task-lists.js';
import { printable } from '../text/printable.js';
import { shortNames } from '../text/short-names.js';
import type { Address } from './common/address.js';
import { NO_FILTER } from './common/links.js';
import { navigate, useAddress } from './common/navigation.js';
import { Select } from './common/parts.js';

type Choice = ArmOutcome | 'any';

const NAMES: Record<Choice, string> = {
  any: 'any outcome',
  passed: 'all passed',
  failed: 'all failed',
  somePassed: 'some passed',
  someFailed: 'some failed',
  mixed: 'seeds disagree',
  noVerdict: 'some unscored',
};
/** With one seed, only these choices differ. */
const ONE_SEED_NAMES: Partial<typeof NAMES> = {
  any: NAMES.any,
  passed: 'passed',
  failed: 'failed',
  noVerdict: 'unscored',
};
const MAX_CAPTION_CHARACTERS = 18;
/** With more arms than this, the filter starts folded away. */
const MAX_UNFOLDED_ARMS = 8;
const COPY_MESSAGE_MS = 3000;

export function filteredArms(address: Address): string[] {
  return ARM_OUTCOMES.flatMap((outcome) => address[outcome] ?? []);
}

export function isFiltered(address: Address): boolean {
  return (
    filteredArms(address).length > 0 || address.list !== undefined || Boolean(address.find?.trim())
  );
}

function withOutcome(address: Address, arm: string, chosen: Choice): Address {
  return Object.fromEntries(
    ARM_OUTCOMES.map((outcome) => {
      const others = (address[outcome] ?? []).filter((each) => each !== arm);
      const arms = outcome === chosen ? [...others, arm] : others;
      return [outcome, arms.length > 0 ? arms : undefined];
    }),
  );
}

export function OutcomeFilter({ grid: { arms, rows } }: { grid: Grid }) {
  const address = useAddress();
  const shorten = shortNames(arms, MAX_CAPTION_CHARACTERS);
  const hasSeeds = rows.some(({ cells }) => cells.some(({ length }) => length > 1));
  const names = hasSeeds ? NAMES : ONE_SEED_NAMES;
  const selects = arms.map((arm) => {
    const value = ARM_OUTCOMES.find((outcome) => address[outcome]?.includes(arm)) ?? 'any';
    return (
      <Select<Choice>
        key={arm}
        label={`Outcome in ${printable(arm)}`}
        caption={shorten(arm)}
        value={value}
        values={Object.keys(names) as Choice[]}
        name={(choice) => names[choice] ?? NAMES[choice]}
        choose={(choice) => navigate(withOutcome(address, arm, choice))}
      />
    );
  });
  const [isOpenAtFirst] = useState(filteredArms(address).length > 0);
  const filter = <div class="outcomes">{selects}</div>;
  return arms.length <= MAX_UNFOLDED_ARMS ? (
    filter
  ) : (
    <details open={isOpenAtFirst}>
      <summary>Filter by outcome in each arm</summary>
      {filter}
    </details>
  );
}

function CopyButton({ tasks }: { tasks: string[] }) {
  const [message, setMessage] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setMessage(''), COPY_MESSAGE_MS);
    return () => clearTimeout(timer);
  }, [message]);

  async function copy(): Promise<void> {
    const lines = tasks.map((task) => `${printable(task)}\n`);
    try {
      await navigator.clipboard.writeText(lines.join(''));
      setMessage(`Copied ${plural(tasks.length, 'id')}.`);
    } catch {
      setMessage('The browser does not let this page use the clipboard.');
    }
  }
  return (
    <>
      <button type="button" disabled={tasks.length === 0} onClick={() => void copy()}>
        Copy task ids
      </button>
      <span class="aside" aria-live="polite">
        {message}
      </span>
    </>
  );
}

interface SummaryProps {
  /** The tasks that are shown, in order. */
  tasks: string[];
  total: number;
  list: TaskList | undefined;
}

export function FilterSummary({ tasks, total, list }: SummaryProps) {
  const address = useAddress();
  return (
    <div class="row">
      <b id="grid-count" tabIndex={-1} aria-live="polite">
        {isFiltered(address) && `${formatInteger(tasks.length)} of `}
        {plural(total, 'task')}
        {list && ` ${printable(list.description)}`}
      </b>
      {isFiltered(address) && (
        <button type="button" onClick={() => navigate(NO_FILTER)}>
          Clear filter
        </button>
      )}
      <CopyButton tasks={tasks} />
    </div>
  );
}
