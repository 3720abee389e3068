/** The controls that narrow the grid, and the count of the tasks that are left. */
import { useEffect, useState } from 'preact/hooks';
import { formatInteger, plural } from '../../../projections/base/format.js';
import { ARM_OUTCOMES, type ArmOutcome } from '../../../projections/dashboard/grid-filter.js';
import type { TaskList } from '../../../projections/dashboard/task-lists.js';
import { printable } from '../text/printable.js';
import { shortNames } from '../text/short-names.js';
import type { Address } from './common/address.js';
import { NO_FILTER } from './common/links.js';
import { navigate, useAddress } from './common/navigation.js';
import { Select } from './common/parts.js';

const OUTCOME_NAMES: Record<ArmOutcome | 'any', string> = {
  any: 'any',
  passed: 'passed',
  failed: 'failed',
  mixed: 'seeds disagree',
  noVerdict: 'unscored',
};
const MAX_CAPTION_CHARACTERS = 24;
const COPY_MESSAGE_MS = 3000;

export function filteredArms(address: Address): string[] {
  return ARM_OUTCOMES.flatMap((outcome) => address[outcome] ?? []);
}

function withOutcome(address: Address, arm: string, chosen: ArmOutcome | 'any'): Address {
  return Object.fromEntries(
    ARM_OUTCOMES.map((outcome) => {
      const others = (address[outcome] ?? []).filter((each) => each !== arm);
      const arms = outcome === chosen ? [...others, arm] : others;
      return [outcome, arms.length > 0 ? arms : undefined];
    }),
  );
}

export function OutcomeFilter({ arms }: { arms: string[] }) {
  const address = useAddress();
  const shorten = shortNames(arms, MAX_CAPTION_CHARACTERS);
  return (
    <div class="switches outcomes" role="group" aria-label="Filter by outcome">
      {arms.map((arm) => (
        <Select
          key={arm}
          label={`Outcome in ${printable(arm)}`}
          caption={shorten(arm)}
          value={ARM_OUTCOMES.find((outcome) => address[outcome]?.includes(arm)) ?? 'any'}
          values={['any', ...ARM_OUTCOMES]}
          name={(outcome) => OUTCOME_NAMES[outcome]}
          choose={(outcome) => navigate(withOutcome(address, arm, outcome))}
        />
      ))}
    </div>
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
  const isFiltered =
    filteredArms(address).length > 0 || address.list !== undefined || Boolean(address.find?.trim());
  return (
    <div class="row">
      <b id="grid-count" tabIndex={-1} aria-live="polite">
        {isFiltered && `${formatInteger(tasks.length)} of `}
        {plural(total, 'task')}
        {list && ` ${printable(list.description)}`}
      </b>
      {isFiltered && (
        <button type="button" onClick={() => navigate(NO_FILTER)}>
          Clear filter
        </button>
      )}
      <CopyButton tasks={tasks} />
    </div>
  );
}
