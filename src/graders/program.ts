/** What the graders that run a program share: running it in a rebuilt final workspace. */
import { join } from 'node:path';
import * as z from 'zod/mini';
import { assistantTurn } from '../../projections/agents/agent.js';
import { confineCommand, workspacePathOf } from '../agents/confine.js';
import { writePrivateFile } from '../agents/driver.js';
import { cellVariables, type CellContext } from '../agents/invocation.js';
import type { programKeys } from '../config/graders.js';
import type { LocalFiles } from '../config/local-files.js';
import { loadOverlay } from '../config/overlay.js';
import type { At } from '../config/read.js';
import { sandboxIdentity } from '../config/sandbox.js';
import { asText } from '../system/files/byte-paths.js';
import {
  childEnvironment,
  describeExit,
  type CaptureResult,
  type OnOutput,
} from '../system/processes/capture.js';
import { fileChanges } from '../workspace/evidence.js';
import { applyLayers, type Item, type Tree } from '../workspace/item.js';
import type { WorkspaceTrees } from '../workspace/layers.js';
import { EnvironmentWatch } from './broken-environment.js';
import { NoVerdictError, type GradingSubject } from './grader.js';
import { parseReceipt } from './result.js';
import { runnerConfigLayer } from './runner-config.js';
import { testFilesLayer } from './test-files.js';
import { pathMatcher, unmatchedPaths } from './trees.js';

const DEFAULT_TIMEOUT_SECONDS = 600;
type Config = z.output<z.ZodMiniObject<typeof programKeys>> & {
  restoreConfig?: boolean;
  restoreTests?: boolean;
};

function loadHiddenFiles({ hidden }: Config, local: LocalFiles, at: At) {
  return hidden === undefined ? null : loadOverlay(local, [...at, 'hidden'], hidden);
}

export async function programContent(config: Config, local: LocalFiles, at: At) {
  return {
    hidden: (await loadHiddenFiles(config, local, at))?.key,
    wrap: await local.digestArgs([...at, 'wrap'], config.wrap ?? []),
    inputs: await local.digestPaths([...at, 'inputs'], config.inputs),
    sandbox: sandboxIdentity(local.file, 'graders'),
  };
}

/** The layers that put `paths` back as they were at the start, whatever the agent did to them. */
function restoreLayers(paths: readonly string[], { before, after }: WorkspaceTrees): Item[][] {
  if (paths.length === 0) return [];
  const isListed = pathMatcher(paths);
  const listedItems = (tree: Tree) =>
    [...tree.values()].filter(({ path }) => isListed(asText(path)));
  return [listedItems(after).map(({ path }) => ({ kind: 'gone', path })), listedItems(before)];
}

export async function hiddenLayer(
  config: Config,
  { local, task }: GradingSubject,
): Promise<Item[]> {
  return (await (await loadHiddenFiles(config, local, task.at('graders')))?.items()) ?? [];
}

/** The layer that `restoreConfig` and `restoreTests` ask for. */
async function automaticLayer(
  { restoreConfig, restoreTests }: Config,
  { task }: GradingSubject,
  workspaces: WorkspaceTrees,
  hidden: readonly Item[],
): Promise<Item[]> {
  return [
    ...(restoreConfig ? await runnerConfigLayer(workspaces, task.prompt) : []),
    ...(restoreTests ? testFilesLayer(workspaces, hidden) : []),
  ];
}

/** The paths that `restoreConfig` and `restoreTests` put back, and `restore` and `hidden` do not name. */
export async function pathsPutBack(config: Config, subject: GradingSubject): Promise<string[]> {
  const hidden = (await hiddenLayer(config, subject)).filter(({ kind }) => kind !== 'folder');
  const layer = await subject.files((trees) => automaticLayer(config, subject, trees, hidden));
  const paths = [...new Set(layer.map(({ path }) => asText(path)))];
  const hiddenPaths = new Set(hidden.map(({ path }) => asText(path)));
  const isRestored = pathMatcher(config.restore);
  return paths.filter((path) => !isRestored(path) && !hiddenPaths.has(path));
}

export function warnings({ restore = [] }: Config & { kind: string }, start: Tree): string[] {
  return unmatchedPaths(restore, start).map(
    (path) => `restore names ${path}, which is not in the workspace, so it is only ever deleted`,
  );
}

/** Writes everything that a judge may need to a JSON file, and returns the file's path. */
export async function writeInput(
  subject: GradingSubject,
  { directory, task, arm, seed }: CellContext,
  options?: unknown,
): Promise<string> {
  const answer = subject.answer();
  const transcript = (await subject.transcript()) ?? [{ ...assistantTurn(), text: answer }];
  const changes = (await subject.files(fileChanges)).map(({ path, change }) => ({ path, change }));
  const input = {
    task: task.id,
    arm,
    seed,
    prompt: await subject.prompt(),
    answer,
    transcript,
    workspace: workspacePathOf(directory),
    changes,
    options,
  };
  return writePrivateFile(join(directory.folder, 'input.json'), JSON.stringify(input));
}

export interface Program {
  argv: readonly string[];
  /** Null unsets a variable. */
  env?: Record<string, string | null>;
  exitIsVerdict?: boolean;
  onOutput?: OnOutput;
  /** Called before the job directory is removed. `tree` has the files that the program was given. */
  onExit?: (tree: Tree) => void;
}

/** Runs `work` in the run's final workspace, with the files restored and the hidden ones added. */
async function withFinalWorkspace<Result>(
  config: Config,
  subject: GradingSubject,
  work: (cellContext: CellContext, tree: Tree) => Promise<Result>,
): Promise<Result> {
  const hidden = await hiddenLayer(config, subject);
  return subject.files(async (workspaces) => {
    const layers = [
      await automaticLayer(config, subject, workspaces, hidden),
      ...restoreLayers(config.restore ?? [], workspaces),
      hidden,
    ];
    const { after } = workspaces;
    const tree = layers.some(({ length }) => length > 0) ? applyLayers(layers, after) : after;
    const isWrapped = Boolean(config.wrap?.length);
    return subject.withWorkspace({ workspaces, tree, isWrapped }, (cellContext) =>
      work(cellContext, tree),
    );
  });
}

/** Throws NoVerdictError if the program failed for a full disk, or for want of its test runner. */
export function runProgram(
  config: Config,
  subject: GradingSubject,
  prepareProgram: (cellContext: CellContext) => Program | Promise<Program>,
): Promise<CaptureResult> {
  return withFinalWorkspace(config, subject, async (cellContext, tree) => {
    const { directory } = cellContext;
    const program = await prepareProgram(cellContext);
    const env = childEnvironment(cellVariables(cellContext), program.env ?? {});
    const stdin = writePrivateFile(join(directory.folder, 'answer'), subject.answer());

    const { argv } = program;
    const { wrap, inputs } = config;
    const confined = confineCommand(cellContext, { role: 'grader', argv, wrap, inputs, env });

    const watch = new EnvironmentWatch();
    const settle = await subject.charge(config.reserveUsd);
    const result = await subject.capture({
      ...confined,
      argv,
      stdin,
      timeoutSeconds: config.timeout ?? DEFAULT_TIMEOUT_SECONDS,
      onOutput(lines, fd) {
        watch.read(lines);
        program.onOutput?.(lines, fd);
      },
    });
    // Record the cost before the result is checked, since a judge that later crashed was still paid
    // for.
    const receipt = parseReceipt(result, program.exitIsVerdict);
    if (receipt) await settle(receipt);
    const problem = watch.problem(result, tree);
    if (problem !== null) throw new NoVerdictError(`${problem}; ${describeExit(result)}`);
    program.onExit?.(tree);
    return result;
  });
}
