/** A cell's runs, with the other arm's run of the same task beside them. */
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import { printable } from '../text/printable.js';
import { Empty, Glyph, MARK_NAMES, Select, type RunSelection } from './common/parts.js';
import type { PageRun, PageState } from './dashboard-model.js';
import { RunView } from './run.js';
import type { DataSource } from './source.js';

interface Props {
  selection: RunSelection;
  dashboard: Dashboard;
  pageState: PageState;
  source: DataSource;
  close: () => void;
}

interface ArmPanelProps extends Omit<Props, 'selection' | 'close'> {
  label: string;
  arm: string;
  /** The seed to show, if the arm has it. */
  seed: number | undefined;
  setSeed: (seed: number) => void;
  run?: string;
}

/** The arm that `arm` is compared with. */
function comparedArm(
  arm: string,
  { report: { comparisons }, grid: { arms } }: Dashboard,
): string | undefined {
  return (
    comparisons.find((each) => each.arm === arm)?.baseline ??
    comparisons.find((each) => each.baseline === arm)?.arm ??
    arms.find((each) => each !== arm)
  );
}

/**
 * The first seed on which the two arms' verdicts differ, which is the most useful to read. Falls
 * back to the first seed of `arm`.
 */
function firstDifferingSeed(
  runs: readonly PageRun[],
  arm: string,
  other: string | undefined,
): number | undefined {
  const countedRuns = (name: string | undefined) =>
    runs.filter((run) => run.arm === name && run.counts).sort((a, b) => a.seed - b.seed);
  const [own, others] = [countedRuns(arm), countedRuns(other)];
  const differs = ({ seed, pass }: PageRun) =>
    pass !== null && others.some((run) => run.seed === seed && run.pass === !pass);
  return (own.find(differs) ?? own[0])?.seed;
}

function ArmPanel({
  label,
  seed,
  setSeed,
  dashboard,
  pageState,
  source,
  ...initial
}: ArmPanelProps) {
  const [arm, setArm] = useState(initial.arm);
  const [chosen, setChosen] = useState(initial.run);
  const runs = pageState.runs.filter((run) => run.arm === arm).sort((a, b) => a.seed - b.seed);
  const ofSeed = runs.filter((run) => run.seed === seed);
  const run =
    ofSeed.find((each) => each.run === chosen) ??
    ofSeed.find(({ counts }) => counts) ??
    runs.find(({ counts }) => counts);
  return (
    <section class="side" aria-label={label}>
      <div class="row">
        <Select label={label} value={arm} values={dashboard.grid.arms} choose={setArm} />
        {runs.map((each) => {
          const name = `seed ${each.seed}${each.round > 0 ? `, correction ${each.round}` : each.counts ? '' : `, attempt ${each.attempt}`}`;
          const choose = () => {
            setChosen(each.run);
            setSeed(each.seed);
          };
          return (
            <button
              type="button"
              key={each.run}
              aria-pressed={each === run}
              aria-label={`${name}: ${MARK_NAMES[each.mark]}`}
              onClick={choose}
            >
              <Glyph mark={each.mark} /> {name}
            </button>
          );
        })}
      </div>
      {run ? (
        <RunView key={run.run} {...{ run, pageState, source }} scoring={dashboard.report.scoring} />
      ) : (
        <Empty>This arm has no run of the task yet.</Empty>
      )}
    </section>
  );
}

export function RunsDialog({ selection, close, ...shared }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const other = comparedArm(selection.arm, shared.dashboard);
  const [seed, setSeed] = useState(
    () => selection.seed ?? firstDifferingSeed(shared.pageState.runs, selection.arm, other),
  );
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // Close through the browser's API, which returns the focus to the grid cell.
  const dismiss = () => dialog.current?.close();
  return (
    <dialog
      ref={dialog}
      aria-label={printable(`Runs of ${selection.task}`)}
      onClose={close}
      onClick={({ target }) => {
        if (target === dialog.current) dismiss();
      }}
    >
      <header class="row">
        <h2>{printable(selection.task)}</h2>
        <span class="aside">scoring {printable(shared.dashboard.report.scoring)}</span>
        <button type="button" onClick={dismiss}>
          Close
        </button>
      </header>
      <div class="sides">
        <ArmPanel
          label="Arm"
          arm={selection.arm}
          run={selection.run}
          {...{ seed, setSeed, ...shared }}
        />
        {other !== undefined && (
          <ArmPanel label="Beside it" arm={other} {...{ seed, setSeed, ...shared }} />
        )}
      </div>
    </dialog>
  );
}
