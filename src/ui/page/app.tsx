/** The root component, which lays out the page. */
import { useEffect, useMemo } from 'preact/hooks';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import { printable } from '../text/printable.js';
import { Answer, Figures } from './answer.js';
import { CandidateDialog } from './candidate-dialog.js';
import { CostPlot } from './charts/cost.js';
import { ForestPlot } from './charts/forest.js';
import { Spend } from './charts/spend.js';
import { Staircase } from './charts/staircase.js';
import { TimelinePlot } from './charts/timeline.js';
import { navigate, useAddress } from './common/navigation.js';
import { Failures } from './failures.js';
import { TaskGrid } from './grid.js';
import { Header } from './header.js';
import { ChainStatus, Routes, Workers } from './health.js';
import { changeOfOptions, optionsAt } from './options.js';
import { hasTask, PageAlerts } from './page-alerts.js';
import { RunsDialog } from './runs-dialog.js';
import { SearchCard } from './search.js';
import { Slider } from './slider.js';
import type { DataSource } from './source.js';
import { StatusCard } from './status.js';
import { useLedger } from './use-ledger.js';
import { useScrollToLink } from './use-scroll-to-link.js';

/**
 * Memoises the charts, because most updates are agent output, which changes only the chain's
 * status.
 */
function useCharts(dashboard: Dashboard | null) {
  return useMemo(
    () =>
      dashboard && {
        staircase: <Staircase rows={dashboard.staircase} />,
        answer: <Answer dashboard={dashboard} />,
        forest: <ForestPlot report={dashboard.report} />,
        cost: <CostPlot report={dashboard.report} />,
        failures: <Failures failures={dashboard.failures} />,
        grid: <TaskGrid dashboard={dashboard} />,
        spend: <Spend spending={dashboard.spending} />,
        routes: <Routes dashboard={dashboard} />,
        workers: <Workers dashboard={dashboard} />,
        timeline: <TimelinePlot timeline={dashboard.timeline} />,
        figures: <Figures report={dashboard.report} />,
      },
    [dashboard],
  );
}

export function App({ source, flags }: { source: DataSource; flags: ReportOptions }) {
  const address = useAddress();
  const { until = null, task = null } = address;
  const options = optionsAt(address, flags);
  const setOptions = (chosen: ReportOptions) => navigate(changeOfOptions(options, chosen));
  const setUntil = (seq: number | null) => navigate({ until: seq ?? undefined });
  const { pageState, problem, isBehind } = useLedger(source, { options, until, task });

  const dashboard = typeof pageState?.dashboard === 'object' ? pageState.dashboard : null;
  const charts = useCharts(dashboard);
  useScrollToLink(dashboard !== null);
  const title = dashboard?.title;
  useEffect(() => {
    if (title) document.title = printable(title);
  }, [title]);
  if (!pageState) return null;

  const { chain } = pageState;
  return (
    <>
      <Header {...{ dashboard, pageState, options, setOptions }} isLive={source.isLive && !problem}>
        {chain && <Slider {...{ pageState, until, setUntil, isBehind }} last={chain.entries - 1} />}
      </Header>
      <main aria-busy={isBehind}>
        <PageAlerts {...{ pageState, problem }} />
        {chain && charts && (
          <>
            <StatusCard statuses={dashboard?.status ?? []} until={pageState.controls.until} />
            <CandidateDialog rows={dashboard?.staircase ?? []} source={source} />
            {charts.staircase}
            {charts.answer}
            <div class="pair">
              {charts.forest}
              {charts.cost}
            </div>
            {charts.failures}
            <div class="pair">
              {charts.grid}
              <div class="stack">
                {charts.spend}
                {charts.routes}
                {charts.workers}
                <ChainStatus chain={chain} pageState={pageState} />
              </div>
            </div>
            {dashboard && <SearchCard {...{ dashboard, pageState, source }} />}
            {charts.timeline}
            {charts.figures}
          </>
        )}
      </main>
      {task !== null && task === pageState.controls.task && hasTask(pageState) && dashboard && (
        <RunsDialog {...{ task, dashboard, pageState, source }} />
      )}
    </>
  );
}
