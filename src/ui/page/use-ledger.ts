/** Connects the data source to the Web Worker, and the Web Worker to the page. */
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Controls, PageState } from './dashboard-model.js';
import type { DataSource } from './source.js';
import { startWorker } from './start-worker.js';

export function useLedger(source: DataSource, controls: Controls) {
  const [pageState, setPageState] = useState<PageState | null>(null);
  const [problem, setProblem] = useState<string | null>(null);
  const worker = useMemo(() => {
    const webWorker = startWorker('dashboard');
    webWorker.addEventListener('message', ({ data }: MessageEvent<PageState>) =>
      setPageState((before) => ({ ...before, ...data })),
    );
    webWorker.addEventListener('error', ({ message }) =>
      setProblem(`The page has stopped updating: ${message}`),
    );
    source.open(
      (update) => webWorker.postMessage(update),
      (isConnected) =>
        setProblem(isConnected ? null : 'The server is not answering. This is what it last sent.'),
    );
    return webWorker;
  }, [source]);
  const wanted = JSON.stringify(controls);
  useEffect(() => worker.postMessage(controls), [worker, wanted]);
  return {
    pageState,
    problem,
    isBehind: JSON.stringify(pageState?.controls) !== wanted,
  };
}
