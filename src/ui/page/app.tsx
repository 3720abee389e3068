/** The root component, which lays out the page. */
import { useCallback, useEffect, useMemo, useState } from 'preact/hooks';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import { printable } from '../text/printable.js';
import { Answer, Figures } from './answer.js';
import { CostPlot } from './charts/cost.js';
import { ForestPlot } from './charts/forest.js';
import { Spend } from './charts/spend.js';
import { Staircase } from './charts/staircase.js';
import { TimelinePlot } from './charts/timeline.js';
import type { OpenRuns, RunSelection } from './common/parts.js';
import { TaskGrid } from './grid.js';
import { Header } from './header.js';
import { ChainStatus, Routes, Workers } from './health.js';
import { RunsDialog } from './runs-dialog.js';
import { Slider } from './slider.js';
import type { DataSource } from './source.js';
import { useLedger } from './use-ledger.js';

/**
 * Memoises the charts, because most updates are agent output, which changes only the chain's
 * status.
 */
function useCharts(dashboard: Dashboard | null, isKilled: boolean, open: OpenRuns) {
  return useMemo(
    () =>
      dashboard && {
        staircase: <Staircase rows={dashboard.staircase} />,
        answer: <Answer dashboard={dashboard} />,
        forest: <ForestPlot report={dashboard.report} />,
        cost: <CostPlot report={dashboard.report} />,
        grid: <TaskGrid grid={dashboard.grid} open={open} />,
        spend: <Spend spending={dashboard.spending} />,
        routes: <Routes dashboard={dashboard} />,
        workers: <Workers dashboard={dashboard} />,
        timeline: <TimelinePlot timeline={dashboard.timeline} isKilled={isKilled} open={open} />,
        figures: <Figures report={dashboard.report} />,
      },
    [dashboard, isKilled, open],
  );
}

export function App({ source, initial }: { source: DataSource; initial: ReportOptions }) {
  const [options, setOptions] = useState(initial);
  const [until, setUntil] = useState<number | null>(null);
  const [selection, setSelection] = useState<RunSelection | null>(null);
  const task = selection?.task ?? null;
  const controls = useMemo(() => ({ options, until, task }), [options, until, task]);
  const { pageState, problem, isBehind } = useLedger(source, controls);
  const close = useCallback(() => setSelection(null), []);

  const dashboard = typeof pageState?.dashboard === 'object' ? pageState.dashboard : null;
  const isKilled = pageState?.controls.until === null && pageState.chain?.isRunnerAlive === false;
  const charts = useCharts(dashboard, isKilled, setSelection);
  const name = dashboard?.report.name;
  useEffect(() => {
    if (name) document.title = printable(name);
  }, [name]);
  if (!pageState) return null;

  const { chain } = pageState;
  const alerts = [
    problem,
    chain?.damage && `${chain.damage}. Nothing beyond that line is shown.`,
    !chain && 'Waiting for the ledger, which does not exist.',
    chain && typeof pageState.dashboard === 'string' && pageState.dashboard,
  ];
  return (
    <>
      <Header {...{ dashboard, pageState, options, setOptions }} isLive={source.isLive && !problem}>
        {chain && <Slider {...{ pageState, until, setUntil, isBehind }} last={chain.entries - 1} />}
      </Header>
      <main aria-busy={isBehind}>
        {alerts.map(
          (alert) =>
            alert && (
              <p class="alert" role="alert">
                {printable(alert)}
              </p>
            ),
        )}
        {chain && charts && (
          <>
            {charts.staircase}
            {charts.answer}
            <div class="pair">
              {charts.forest}
              {charts.cost}
            </div>
            <div class="pair">
              {charts.grid}
              <div class="stack">
                {charts.spend}
                {charts.routes}
                {charts.workers}
                <ChainStatus chain={chain} pageState={pageState} />
              </div>
            </div>
            {charts.timeline}
            {charts.figures}
          </>
        )}
      </main>
      {selection && dashboard && pageState.controls.task === selection.task && (
        <RunsDialog {...{ selection, dashboard, pageState, source, close }} />
      )}
    </>
  );
}
