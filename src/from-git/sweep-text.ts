/** The text of the sweep file, laid out for a person to review. */
import { stringify } from 'yaml';
import { formatList, plural } from '../../projections/base/format.js';
import type { Driver } from '../agents/driver.js';
import { defaultBudget } from '../formats/base/default-budget.js';
import { shorten } from '../graders/grader.js';
import type { Arms } from './arms.js';
import type { CheckSettings } from './checker.js';
import { fixedTests, type KeptTask } from './select-tasks.js';
import { taskEntry, type Layout } from './task.js';

const CONCURRENCY = 2;
const DEFAULT_MODELS: Partial<Record<string, string>> = { claude: 'sonnet', codex: 'gpt-5.5' };

export interface SweepParts {
  name: string;
  layout: Layout;
  settings: CheckSettings;
  driver: Driver;
  arms: Arms['arms'];
  treatmentText: string;
  tasks: readonly KeptTask[];
  model?: string;
  seeds?: number;
  timeout?: number;
}

const yaml = (value: unknown) => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });
const inline = (value: unknown) =>
  stringify(value, { lineWidth: 0, collectionStyle: 'flow' }).trim();
const comment = (text: string) => `# ${text.replace(/[\s\p{Cc}]+/gu, ' ')}\n`;

/** The names that a task's tests need and that its prompt does not give. */
export function unnamedInterface({ newNames, prompt }: KeptTask): string[] {
  const words = new Set(prompt.match(/[\w$]+/g));
  return newNames.filter((name) => !words.has(name));
}

/** What today's rules and skills tell of a task's fix, and its prompt does not. Null if nothing. */
export function givenAway(task: KeptTask, treatmentText: string): string | null {
  if (task.quotesFix(treatmentText)) return 'a line of the fix';
  const words = new Set(treatmentText.match(/[\w$]+/g));
  const name = unnamedInterface(task).find((each) => words.has(each));
  return name === undefined ? null : `the name ${name}`;
}

function taskText({ layout, treatmentText }: SweepParts, task: KeptTask): string {
  const told = givenAway(task, treatmentText);
  const fixed = fixedTests(task).map((name) => shorten(name, 100));
  const unnamed = unnamedInterface(task);
  return [
    comment(`${task.change.date}. From failing to passing: ${formatList(fixed, 2)}`),
    task.promptNote ? comment(task.promptNote) : '',
    unnamed.length > 0
      ? comment(`REVIEW: its tests use ${formatList(unnamed, 8)}, which the prompt does not name.`)
      : '',
    told ? comment(`REVIEW: only "with" is told ${told}, by today's rules or skills.`) : '',
    yaml([taskEntry(layout, task)]),
  ].join('');
}

function budgetText(driver: Driver, runs: number): string {
  const budget = defaultBudget(driver, runs, CONCURRENCY);
  const note = budget.usd ? '' : ` # ${driver.kind} reports no cost; add prices to have dollars`;
  return `budget: ${inline(budget)}${note}`;
}

export function sweepText(parts: SweepParts): string {
  const { name, settings, driver, arms, tasks, seeds = 1, timeout = '20m' } = parts;
  const { kind } = driver;
  const model = parts.model ?? DEFAULT_MODELS[kind];
  const sandbox =
    'sandbox: true # hides your files, the hidden tests and the later commits from agents';
  return `# ${plural(tasks.length, 'task')} from the history of ${name}. Each starts at a change's parent, with its tests hidden.
# Read the prompts: each must say enough to pass the tests, and not how. Edit or delete any task.
# In sweep-ledger's manual, docs/guides/your-repository.md explains this file.
# Running it spends money, so try --dry-run first.
name: ${inline(name)}
agent: ${inline({ kind, model })}
seeds: ${seeds}
timeout: ${timeout}
concurrency: ${CONCURRENCY}
${budgetText(driver, tasks.length * 2 * seeds)}
${settings.sandbox ? sandbox : `# ${sandbox}; needs Linux and bubblewrap`}
home: throwaway # keeps your own rules and plugins out of both arms
grading: { concurrency: 1 } # tests that use a fixed port or path would disturb each other
guards: ${inline(settings.guards)} # a repository may mention paths that exist on this machine

# "with" gets copies of today's rules and skills. A null deletes a file that old commits have.
${yaml({ arms })}
tasks:
${tasks.map((task) => taskText(parts, task).replace(/^(?=.)/gm, '  ')).join('\n')}`;
}
