/** The page header: the sweep's name and status, and the option selectors. */
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import { printable } from '../text/printable.js';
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

function statusBadge({
  dashboard,
  pageState: { chain, controls },
  isLive,
}: Props): [kind: string, words: string] {
  if (chain?.damage) return ['trouble', 'Damaged'];
  if (controls.until !== null) return ['quiet', 'Replaying'];
  if (!chain || !dashboard || dashboard.report.progress.planned === 0) return ['quiet', 'Waiting'];
  const { stopped, report } = dashboard;
  if (stopped?.reason === 'decided') return ['done', 'Decided early'];
  if (stopped?.reason === 'futility') return ['quiet', 'Stopped for futility'];
  if (stopped && stopped.reason !== 'finished') return ['trouble', `Stopped: ${stopped.reason}`];
  if (chain.isRunnerAlive === false) return ['trouble', 'Killed'];
  if (chain.isRunnerAlive && isLive) return ['live', 'Running'];
  if (report.notes.some(({ code }) => code === 'pilot')) return ['quiet', 'Pilot'];
  return report.progress.done === report.progress.planned
    ? ['done', 'Finished']
    : ['quiet', 'Unfinished'];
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
  const { dashboard, pageState, options, setOptions, children } = props;
  const [kind, statusText] = statusBadge(props);
  const report = dashboard?.report;
  const arms = dashboard?.grid.arms ?? [];
  return (
    <header class="top">
      <div class="row">
        <h1>{printable(report?.name ?? 'Sweep')}</h1>
        <span class={`state ${kind}`} role="status">
          {printable(statusText)}
        </span>
        <div class="switches">
          {dashboard && (
            <Select
              label="Scoring"
              value={dashboard.report.scoring}
              values={dashboard.scorings}
              choose={(scoring) => setOptions({ ...options, scoring })}
            />
          )}
          {arms.length > 1 && (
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
          {!dashboard && pageState.chain && (
            <button type="button" onClick={() => setOptions({})}>
              Drop the flags
            </button>
          )}
          <ThemePicker />
        </div>
      </div>
      {children}
    </header>
  );
}
