/** The page header: the sweep's name and status, and the option selectors. */
import { isEqual } from 'es-toolkit';
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import { HOLDOUT } from '../../../projections/sweep/loop-state.js';
import type { Status } from '../../../projections/sweep/sweep-status.js';
import { printable } from '../text/printable.js';
import { statusLabel } from '../views/status.js';
import { Select } from './common/parts.js';
import type { PageState } from './dashboard-model.js';

interface Props {
  dashboard: Dashboard | null;
  pageState: PageState;
  isLive: boolean;
  options: ReportOptions;
  setOptions: (options: ReportOptions) => void;
  children: ComponentChildren;
}

const TONES: Partial<Record<Status['state'], string>> = {
  running: 'live',
  killed: 'trouble',
  stopped: 'trouble',
  damaged: 'trouble',
  finished: 'done',
  decided: 'done',
  imported: 'done',
  certified: 'done',
};

function statusBadge({
  dashboard,
  pageState: { chain, controls },
  isLive,
}: Props): [tone: string, words: string] {
  if (controls.until !== null && !chain?.damage) return ['quiet', 'Replaying'];
  if (!chain || !dashboard) return ['quiet', 'Waiting'];
  const [status] = dashboard.status;
  // Once the server has stopped answering, the page no longer knows that the work goes on.
  const state = status.state === 'running' && !isLive ? 'unfinished' : status.state;
  return [TONES[state] ?? 'quiet', statusLabel({ ...status, state })];
}

const CONDITIONS = { holdout: HOLDOUT, selection: `!${HOLDOUT}` };

/** Switches a loop's page between the tasks that certify a candidate and those that selected it. */
function TaskPicker({ where, choose }: { where: string[]; choose: (where: string[]) => void }) {
  const choices = new Map(Object.entries(CONDITIONS).map(([name, each]) => [name, [each]]));
  const [current] = [...choices].find(([, each]) => isEqual(each, where)) ?? [];
  const value = current ?? (where.join(' and ') || 'all');
  return (
    <Select
      label="Tasks"
      value={value}
      values={[...choices.keys()]}
      choose={(name) => choose(choices.get(name) ?? where)}
    />
  );
}

function ThemePicker() {
  const [theme, setTheme] = useState('system');
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  return (
    <Select label="Theme" value={theme} values={['system', 'light', 'dark']} choose={setTheme} />
  );
}

export function Header(props: Props) {
  const { dashboard, options, setOptions, children } = props;
  const [kind, statusText] = statusBadge(props);
  const arms = dashboard?.grid.arms ?? [];
  return (
    <header class="top">
      <div class="row">
        <h1>{printable(dashboard?.title ?? 'Sweep')}</h1>
        <span class={`state ${kind}`} role="status">
          {printable(statusText)}
        </span>
        <div class="switches">
          {dashboard?.hasHoldout && (
            <TaskPicker
              where={dashboard.report.where}
              choose={(where) => setOptions({ ...options, where })}
            />
          )}
          {dashboard && (
            <Select
              label="Scoring"
              value={options.scoring ?? dashboard.report.scoring}
              values={dashboard.scorings}
              choose={(scoring) => setOptions({ ...options, scoring })}
            />
          )}
          {(arms.length > 1 || options.baseline !== undefined) && (
            <Select
              label="Baseline"
              value={options.baseline ?? ''}
              values={['', ...arms]}
              name={(arm) => printable(arm) || 'as planned'}
              choose={(arm) => setOptions({ ...options, baseline: arm || undefined })}
            />
          )}
          <Select
            label="Unscored"
            value={options.unscored ?? 'exclude'}
            values={['exclude', 'fail'] as const}
            choose={(unscored) => setOptions({ ...options, unscored })}
          />
          <ThemePicker />
        </div>
      </div>
      {children}
    </header>
  );
}
