/** Commits a seat's changes and checks the commit. No agent runs here, so nothing is spent. */
import { putBlob } from '../../ledgers/blobs.js';
import { formatList } from '../../projections/base/format.js';
import {
  commitOf,
  type Generation,
  type Problem,
  type Proposal,
} from '../../projections/sweep/loop-state.js';
import type { Run } from '../../projections/sweep/sweep.js';
import { digestOf } from '../config/local-files.js';
import { asBytes } from '../system/files/byte-paths.js';
import { gitignoreMatcher } from '../system/files/patterns.js';
import { applyLayers, type Item } from '../workspace/item.js';
import type { Evidence } from '../workspace/layers.js';
import { asInfrastructureError, UnusableCommit } from './checkouts.js';
import { committableChanges, fastImportStream, METADATA_FOLDER, readContent } from './commit.js';
import { newEscapingLinks } from './escaping-links.js';
import { loopOf, type LoopRunner } from './loop-runner.js';
import { parsePredicate, PREDICATE_FILE, type Predicate } from './predicate.js';
import { privateReadProblems } from './privacy.js';

const MAX_SUBJECT = 72;

export interface DraftCommit {
  commit: string;
  stream: Buffer;
  /** The paths that the commit changes. `violations` are those outside the change space. */
  files: string[];
  violations: string[];
  unstored: string[];
  linksOut: string[];
  predicate: Predicate | string;
}

/** Patterns work as in .gitignore, except that each is anchored at the repository root. */
export function changeSpaceMatcher(space: readonly string[]): (path: string) => boolean {
  const anchored = space.map((pattern) =>
    pattern.replace(/^(!?)\.\/?$/, '$1*').replace(/^(!?)(\.\/|\/)?/, '$1/'),
  );
  return gitignoreMatcher([...anchored, `/${METADATA_FOLDER}/`]);
}

/** Resolves to null if the seat changed nothing outside the metadata folder. */
export function createDraftCommit(
  runner: LoopRunner,
  evidence: Evidence,
  generation: Generation,
  seat: string,
) {
  const { layers } = runner.context;
  const { repository } = runner.checkouts;
  const loop = loopOf(runner);
  const parent = commitOf(loop, generation.parent);
  return layers.open({ workspace: evidence.workspace ?? '' }, ({ before: tracked }) =>
    layers.open(evidence, async (workspaces): Promise<DraftCommit | null> => {
      const changes = committableChanges(workspaces, tracked);
      const predicate = parsePredicate(readContent(workspaces.after.get(PREDICATE_FILE)));
      const subject = typeof predicate === 'string' ? 'A proposed change' : predicate.description;
      const stream = fastImportStream(changes, {
        parent,
        time: await repository.readCommitTime(loop.plan.base.commit),
        message: `${subject.replace(/\s+/g, ' ').trim().slice(0, MAX_SUBJECT)}\n\nProposed by seat ${seat} in generation ${generation.generation}.`,
      });
      const commit = await repository.importCommit(stream);
      const files = await repository.changedPaths(parent, commit);
      const unstored = changes
        .filter(({ change }) => change === 'not stored')
        .map(({ path }) => path);
      if ([...files, ...unstored].every((path) => path.startsWith(`${METADATA_FOLDER}/`))) {
        return null;
      }
      const isAllowed = changeSpaceMatcher(loop.plan.space);
      const violations = [...files, ...unstored].filter((path) => !isAllowed(path));
      const items = changes.map(
        ({ path, after }): Item => after ?? { kind: 'gone', path: asBytes(path) },
      );
      const linksOut = newEscapingLinks(tracked, applyLayers([items], tracked));
      return { commit, stream, files, violations, unstored, linksOut, predicate };
    }),
  );
}

/** The problems that forbid running anything from the commit. */
export function blockingProblems({ violations, unstored, linksOut }: DraftCommit): Problem[] {
  if (violations.length > 0) {
    return [
      {
        stage: 'change-space',
        reason: `it changes ${formatList(violations)}, outside the change space`,
      },
    ];
  }
  if (linksOut.length > 0) {
    return [{ stage: 'link', reason: `${formatList(linksOut)} would lead out of the repository` }];
  }
  return unstored.length > 0
    ? [{ stage: 'size', reason: `${formatList(unstored)} could not be stored` }]
    : [];
}

/**
 * A failure is blamed on the candidate only if its parent then passes and the candidate fails
 * again.
 */
async function verifyCommit(runner: LoopRunner, commit: string, { parent }: Generation) {
  const { checkouts } = runner;
  const tryVerify = () =>
    checkouts.verify(commit).then(
      (identity) => ({ identity, problems: [] }),
      (error: unknown) => {
        if (!(error instanceof UnusableCommit)) throw error;
        return { identity: undefined, problems: [{ stage: error.stage, reason: error.message }] };
      },
    );
  const first = await tryVerify();
  if (first.identity) return first;
  await checkouts.verify(commitOf(loopOf(runner), parent)).catch(asInfrastructureError(parent));
  return tryVerify();
}

async function buildProposal(runner: LoopRunner, draft: DraftCommit, generation: Generation) {
  const { context, checkouts, file } = runner;
  const loop = loopOf(runner);
  const { commit, files, violations } = draft;
  const isRequired = file.evolve.activation !== false;
  const predicate = isRequired && typeof draft.predicate !== 'string' ? draft.predicate : undefined;
  const predicateProblems: Problem[] =
    isRequired && typeof draft.predicate === 'string'
      ? [{ stage: 'activation-predicate', reason: draft.predicate }]
      : [];
  // Changes outside the change space are never run, not even by the verify command.
  const refusals = blockingProblems(draft);
  const { identity, problems } =
    refusals.length > 0
      ? { identity: undefined, problems: refusals }
      : await verifyCommit(runner, commit, generation);
  const store = (content: Buffer) => putBlob(context.ledger.path, content);
  const diffFrom = async (from: string) => store(await checkouts.repository.diff(from, commit));
  const proposal: Proposal = {
    ...{ commit, files, violations, predicate, identity },
    key: digestOf([await checkouts.contentDigest(commit), { ...predicate, description: null }]),
    blobs: {
      commit: await store(draft.stream),
      diff: await diffFrom(commitOf(loop, generation.parent)),
      whole: await diffFrom(loop.plan.base.commit),
    },
  };
  return { proposal, problems: [...problems, ...predicateProblems] };
}

export async function checkShot(
  runner: LoopRunner,
  run: Run,
  generation: Generation,
  seat: string,
): Promise<void> {
  const draft = await createDraftCommit(runner, run.end?.evidence ?? {}, generation, seat);
  const emptyProblem = { stage: 'empty', reason: 'it changes no file' };
  const { proposal, problems } = draft
    ? await buildProposal(runner, draft, generation)
    : { proposal: undefined, problems: [emptyProblem] };
  const privacyProblems = await privateReadProblems(runner, run);
  const isLast =
    problems.length === 0 ||
    privacyProblems.length > 0 ||
    run.start.seed + 1 >= loopOf(runner).plan.shots;
  await runner.context.ledger.append({
    type: 'shot.checked',
    run: run.id,
    data: {
      generation: generation.generation,
      seat,
      isLast,
      proposal,
      problems: [...privacyProblems, ...problems],
    },
  });
}
