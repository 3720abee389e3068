// Runs or resumes a sweep, and prints its report as the results come in. Ctrl-C stops it.
//   node examples/live-report.js examples/sweep/scripted.yaml
import { project, report, runSweep } from 'sweep-ledger';

const stop = new AbortController();
process.once('SIGINT', () => stop.abort('SIGINT'));

await runSweep(process.argv[2], { signal: stop.signal, onWarning: console.warn })
  .pipe(project(report(), { live: { everyMs: 500 } }))
  .forEach(({ arms, comparisons }) => {
    const rates = arms.map(({ arm, passed, scored }) => `${arm} ${passed}/${scored}`);
    const answers = comparisons.map(({ arm, conclusion }) => `${arm}: ${conclusion}`);
    console.log([...rates, ...answers].join(', '));
  });
