/** Two runs of a task side by side. Each side chooses its arm and its seed. */
import { useLayoutEffect } from 'preact/hooks';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import { chooseRun, chooseRunBeside } from '../../../projections/dashboard/run-pair.js';
import type { Address } from './common/address.js';
import { Dialog } from './common/dialog.js';
import { NO_RUNS } from './common/links.js';
import { completeAddress, navigate, useAddress } from './common/navigation.js';
import { Alerts, Empty, Glyph, MARK_NAMES, Select } from './common/parts.js';
import type { PageRun, PageState } from './dashboard-model.js';
import { RunView } from './run.js';
import type { DataSource } from './source.js';

interface Props {
  dashboard: Dashboard;
  pageState: PageState;
  source: DataSource;
}

interface SideProps extends Props {
  label: string;
  arm: string;
  /** The seed that was asked for, which may have no run yet. */
  seed?: number;
  run: PageRun | undefined;
  chooseArm: (arm: string) => void;
  choose: (run: PageRun) => void;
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

/** What each side shows at this address. The right side has no arm if there is nothing to compare with. */
function sidesAt(address: Address, runs: PageRun[], dashboard: Dashboard) {
  const { arms } = dashboard.grid;
  const runWithId = (id: string | undefined) => runs.find(({ run }) => run === id);
  const knownArm = (name: string | undefined) => arms.find((each) => each === name);

  const arm = runWithId(address.run)?.arm ?? knownArm(address.arm) ?? arms[0] ?? '';
  const compared = comparedArm(arm, dashboard);
  const run = chooseRun(runs, { ...address, arm }, compared);

  const wantedArm = knownArm(address.besideArm);
  const candidates = runs.filter((each) => each.arm === (wantedArm ?? each.arm));
  const beside =
    runWithId(address.beside) ??
    chooseRunBeside(candidates, run ?? { arm, seed: address.seed }, compared) ??
    (wantedArm === undefined ? undefined : candidates[0]);
  const missing = [
    ...[address.run, address.beside].map((id) => id && !runWithId(id) && `run "${id}"`),
    ...[address.arm, address.besideArm].map((name) => name && !knownArm(name) && `arm "${name}"`),
  ];
  return {
    left: { arm, run },
    right: { arm: beside?.arm ?? wantedArm ?? compared, run: beside },
    notices: missing.map((what) => what && `At this entry the task has no ${what}.`),
  };
}

function runName({ seed, round, counts, attempt }: PageRun): string {
  if (round > 0) return `seed ${seed}, correction ${round}`;
  return counts ? `seed ${seed}` : `seed ${seed}, attempt ${attempt}`;
}

function Side({ label, arm, seed, run, chooseArm, choose, dashboard, ...shared }: SideProps) {
  const runs = shared.pageState.runs
    .filter((each) => each.arm === arm)
    .sort((a, b) => a.seed - b.seed);
  return (
    <section class="side" aria-label={label}>
      <div class="row">
        <Select label={label} value={arm} values={dashboard.grid.arms} choose={chooseArm} />
        {runs.map((each) => (
          <button
            type="button"
            key={each.run}
            aria-pressed={each === run}
            aria-label={`${runName(each)}: ${MARK_NAMES[each.mark]}`}
            onClick={() => choose(each)}
          >
            <Glyph mark={each.mark} /> {runName(each)}
          </button>
        ))}
      </div>
      {run ? (
        <RunView key={run.run} run={run} scoring={dashboard.report.scoring} {...shared} />
      ) : (
        <Empty>
          {seed === undefined
            ? 'This arm has no run of the task yet.'
            : `Seed ${seed} has not run yet.`}
        </Empty>
      )}
    </section>
  );
}

export function RunsDialog({ task, ...shared }: Props & { task: string }) {
  const address = useAddress();
  const { left, right, notices } = sidesAt(address, shared.pageState.runs, shared.dashboard);

  // Once shown, a run stays: whatever is chosen on the other side, and whatever a live sweep adds.
  const [run, beside] = [address.run ?? left.run?.run, address.beside ?? right.run?.run];
  useLayoutEffect(() => {
    if (run !== address.run || beside !== address.beside) completeAddress({ run, beside });
  });

  return (
    <Dialog
      label={`Runs of ${task}`}
      title={task}
      aside={`scoring ${shared.dashboard.report.scoring}`}
      close={() => navigate(NO_RUNS)}
    >
      <Alerts messages={notices} />
      <div class="sides">
        <Side
          label="Arm"
          {...{ ...left, ...shared }}
          seed={address.seed}
          chooseArm={(arm) => navigate({ arm, seed: undefined, run: undefined })}
          choose={(each) => navigate({ arm: each.arm, seed: each.seed, run: each.run })}
        />
        {right.arm !== undefined && (
          <Side
            label="Beside it"
            arm={right.arm}
            run={right.run}
            {...shared}
            chooseArm={(besideArm) => navigate({ besideArm, beside: undefined })}
            choose={(each) => navigate({ besideArm: undefined, beside: each.run })}
          />
        )}
      </div>
    </Dialog>
  );
}
