/** Says how many changes were dropped, and why. */
import { badInput, type ReplayError } from '../../ledgers/errors.js';
import { countOf } from '../../projections/base/collections.js';
import { isFaultOfCommands, REASONS, type Reason } from './candidate.js';
import { subjectOf, type Selection } from './select-tasks.js';

const COMMANDS_HINT =
  'Name the commands with --setup and --test. The test command must print TAP, JUnit XML, Jest JSON or `go test -json`, or write that to $REPLAY_REPORT.';

export const VAGUE_HINT = '--write-prompts can describe the changes whose message says too little.';

/** A line for each reason, such as "3 with no changed test". */
export function droppedCounts({ dropped }: Selection): string[] {
  return (Object.keys(REASONS) as Reason[]).flatMap((reason) => {
    const count = countOf(dropped, (each) => each.reason === reason);
    return count > 0 ? `${count} ${REASONS[reason]}` : [];
  });
}

/** Whether a change was dropped for its message, and no agent was asked about it. */
export const needsWriter = ({ dropped }: Selection) =>
  dropped.some(({ reason, detail }) => reason === 'vague' && detail === undefined);

export function droppedText({ dropped }: Selection): string {
  return dropped
    .map(({ commit, reason, detail }) => {
      const lines = [`A change ${REASONS[reason]}.`, ...(detail?.split('\n') ?? [])];
      return `${subjectOf(commit)}\n${lines.map((line) => `    ${line}\n`).join('')}`;
    })
    .join('');
}

export function noTasksError(
  selection: Selection,
  droppedFile: string,
  isShallow: boolean,
): ReplayError {
  const { dropped } = selection;
  const broken = dropped.find(({ reason }) => isFaultOfCommands(reason));
  const lines = [
    `no change became a task, so no sweep file was written. Dropped ${dropped.length}, which ${droppedFile} lists:`,
    ...droppedCounts(selection),
    ...(needsWriter(selection) ? [VAGUE_HINT] : []),
    ...(broken ? [`In ${broken.commit.sha.slice(0, 7)}, ${broken.detail ?? ''}`] : []),
  ];
  const lacksCommands = broken ?? dropped.find(({ reason }) => reason === 'noCommand');
  return badInput(
    lines.join('\n  '),
    lacksCommands
      ? COMMANDS_HINT
      : `A task needs a commit that changes both source and tests, and says what it does.${isShallow ? ' This clone is shallow, so run `git fetch --unshallow` first.' : ''}`,
  );
}
