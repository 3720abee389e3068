/** One run: how it ended, each check's reason, its diff and its transcript. */
import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../ledgers/errors.js';
import { formatDuration, formatInteger, plural } from '../../../projections/base/format.js';
import type { RunDetail } from '../server/protocol.js';
import { printable, printableLines } from '../text/printable.js';
import { formatCost } from '../views/answer.js';
import { Empty, Glyph, MARK_NAMES } from './common/parts.js';
import type { PageRun, PageState } from './dashboard-model.js';
import type { DataSource } from './source.js';
import { Text, Transcript } from './transcript.js';

const REFRESH_MS = 1000;
const LINE_KINDS: Partial<Record<string, string>> = { '+': 'added', '-': 'removed', '@': 'hunk' };

interface Props {
  run: PageRun;
  scoring: string;
  pageState: PageState;
  source: DataSource;
}

/**
 * Loads a run's detail. Reloads when the run's state changes, and once a second while new entries
 * arrive for a run in flight. A string result is an error message.
 */
function useDetail({
  run,
  scoring,
  pageState: {
    controls: { until },
    chain,
  },
  source,
}: Props) {
  const [detail, setDetail] = useState<RunDetail | string | null>(null);
  const loadedAt = useRef(-Infinity);
  const liveEntryCount = run.status === null && until === null ? chain?.entries : null;
  useEffect(() => {
    const timer = setTimeout(
      () => {
        const at = (loadedAt.current = performance.now());
        void source
          .loadDetail({ run: run.run, task: run.task, scoring, until })
          .catch(messageOf)
          .then((loaded) => {
            if (loadedAt.current === at) setDetail(loaded);
          });
      },
      liveEntryCount === null ? 0 : loadedAt.current + REFRESH_MS - performance.now(),
    );
    return () => clearTimeout(timer);
  }, [run.status, run.mark, scoring, until, liveEntryCount]);
  return detail;
}

function CollapsibleSection({
  title,
  isOpen = true,
  children,
}: {
  title: string;
  isOpen?: boolean;
  children: ComponentChildren;
}) {
  return (
    <details class="part" open={isOpen}>
      <summary>{title}</summary>
      {children}
    </details>
  );
}

export function Diff({ files }: { files: NonNullable<RunDetail['diff']> }) {
  return (
    <CollapsibleSection title={`Diff: ${plural(files.length, 'file')}`}>
      {files.map(({ path, change, lines }) => (
        <div class="file">
          <p>
            <code>{printable(path)}</code> <span class="aside">{change}</span>
          </p>
          {lines.length > 0 && (
            <pre tabIndex={0}>
              {lines.map((line) => (
                <span class={LINE_KINDS[line.charAt(0)]}>
                  {printableLines(`${line}\n`).join('\n')}
                </span>
              ))}
            </pre>
          )}
        </div>
      ))}
    </CollapsibleSection>
  );
}

function Details({ detail, run, scoring }: { detail: RunDetail; run: PageRun; scoring: string }) {
  const { prompt, answer, transcript, stderr, diff, notes, outside } = detail;
  // The slider may be at an entry before the run's end or before its verdict.
  const checks = (run.pass !== null && new Map(detail.checks).get(scoring)) || [];
  const hasEnded = run.status !== null;
  const outsidePaths = [
    ...(outside?.writes ?? []).map((path) => `write ${path}`),
    ...(outside?.reads ?? []).map((path) => `read ${path}`),
  ];
  return (
    <>
      {notes.map((note) => (
        <p class="alert">{note}</p>
      ))}
      {checks.length > 0 && (
        <CollapsibleSection
          title={`Checks: ${checks.filter(({ pass }) => pass).length} of ${checks.length} passed`}
        >
          {checks.map(({ name, pass, reason }) => (
            <div class="check">
              <p>
                <Glyph mark={pass ? 'pass' : 'fail'} /> {printable(name)}{' '}
                <span class="aside">{pass ? 'passed' : 'failed'}</span>
              </p>
              {reason && <Text text={reason} />}
            </div>
          ))}
        </CollapsibleSection>
      )}
      {detail.graderOutputs
        .filter((output) => hasEnded && run.mark !== 'running' && output.scoring === scoring)
        .map(({ grader, text }) => (
          <CollapsibleSection title={`Output of grader ${printable(grader)}`} isOpen={false}>
            <Text text={text} />
          </CollapsibleSection>
        ))}
      {hasEnded && diff && <Diff files={diff} />}
      {hasEnded && outsidePaths.length > 0 && (
        <CollapsibleSection title="Outside the workspace">
          <Text text={outsidePaths.join('\n')} />
        </CollapsibleSection>
      )}
      {prompt && (
        <CollapsibleSection title="Prompt" isOpen={false}>
          <Text text={prompt} />
        </CollapsibleSection>
      )}
      <CollapsibleSection title="Transcript">
        {transcript.length > 0 ? (
          <Transcript turns={transcript} />
        ) : hasEnded && answer ? (
          <Text text={answer} />
        ) : (
          <Empty>No output is recorded.</Empty>
        )}
      </CollapsibleSection>
      {stderr.length > 0 && (
        <CollapsibleSection title="Standard error" isOpen={run.status !== 'completed'}>
          <Text text={stderr.join('\n')} />
        </CollapsibleSection>
      )}
    </>
  );
}

export function RunView(props: Props) {
  const { run, scoring, source, pageState } = props;
  const detail = useDetail(props);
  const { mark, status, score, pass, tokens } = run;
  const facts = [
    run.wallSeconds !== null && formatDuration(run.wallSeconds),
    status && (formatCost(run.usd, run.usdComplete) ?? 'unknown cost'),
    tokens?.total &&
      `${run.tokensComplete ? '' : 'at least '}${formatInteger(tokens.total)} tokens`,
    run.toolCalls !== null && plural(run.toolCalls, 'tool call'),
    run.round > 0 && `correction round ${run.round}`,
    run.route,
    run.worker && `worker ${run.worker}`,
    `run ${run.run}`,
  ];
  const outcomeLabel =
    status === 'completed'
      ? mark === 'running'
        ? 'being graded'
        : MARK_NAMES[mark]
      : status && `${status}, ${pass === null ? 'unscored' : MARK_NAMES[mark]}`;
  const isTranscriptAhead = !source.isLive && status === null && pageState.controls.until !== null;
  return (
    <article>
      <h3>
        <Glyph mark={mark} /> {outcomeLabel ?? MARK_NAMES.running}
        {score !== null && score !== Number(pass) && ` with score ${Number(score.toFixed(3))}`}
      </h3>
      {run.amendment && <p class="alert">Amended: {printable(run.amendment)}</p>}
      {run.reason && <p>{printable(run.reason)}</p>}
      <p class="aside">{printable(facts.filter(Boolean).join(' · '))}</p>
      {isTranscriptAhead && (
        <p class="aside">The transcript goes on past this entry, to the run’s end.</p>
      )}
      {detail === null || typeof detail === 'string' ? (
        <Empty>{detail ?? 'Loading…'}</Empty>
      ) : (
        <Details {...{ detail, run, scoring }} />
      )}
    </article>
  );
}
