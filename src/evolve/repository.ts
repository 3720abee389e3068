/**
 * A scratch repository with the base and every candidate, which each runner rebuilds from the
 * ledger's blobs. The user's repository is read once, for the base, and never written to.
 */
import { execFile } from 'node:child_process';
import { mkdirSync, renameSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getBlob } from '../../ledgers/blobs.js';
import { badInput, ReplayError } from '../../ledgers/errors.js';
import { candidatesOf, type Loop } from '../../projections/sweep/loop-state.js';
import type { RunnerContext } from '../runner/context/context.js';
import { childEnvironment } from '../system/processes/capture.js';
import { ISOLATED_GIT_ENV } from '../workspace/git.js';
import { writeTree } from '../workspace/working-copy.js';

const MAX_OUTPUT_BYTES = 2 ** 30;

export class Repository {
  private importing: Promise<unknown> = Promise.resolve();

  private constructor(readonly folder: string) {}

  /** `layer` is a checkout of the base, with its `.git`. */
  static async open(
    { supervisor, layers, ledger }: RunnerContext,
    layer: string,
  ): Promise<Repository> {
    const repository = new Repository(join(supervisor.scratch, 'repository'));
    mkdirSync(repository.folder);
    await layers.open({ workspace: layer }, ({ before }) =>
      writeTree(
        new Map([...before].filter(([path]) => /^\.git(\/|$)/.test(path))),
        repository.folder,
      ),
    );
    const { loop } = ledger.state.sweep;
    for (const { arm, proposal } of loop ? candidatesOf(loop) : []) {
      if (
        (await repository.importCommit(await getBlob(ledger.path, proposal.blobs.commit))) !==
        proposal.commit
      ) {
        throw new ReplayError('damage', `the stored changes of ${arm} do not give its commit`);
      }
    }
    return repository;
  }

  private git(args: readonly string[], input?: Buffer): Promise<Buffer> {
    const options = {
      cwd: this.folder,
      env: childEnvironment(ISOLATED_GIT_ENV),
      maxBuffer: MAX_OUTPUT_BYTES,
    };
    return new Promise((done, fail) => {
      const child = execFile(
        'git',
        args,
        { ...options, encoding: 'buffer' },
        (error, stdout, stderr) =>
          error
            ? fail(
                badInput(
                  `git ${args[0] ?? ''} failed: ${stderr.toString().trim() || error.message}`,
                ),
              )
            : done(stdout),
      );
      child.stdin?.on('error', () => undefined).end(input);
    });
  }

  private async gitText(...args: string[]): Promise<string> {
    return (await this.git(args)).toString().trim();
  }

  /** Feeds `stream` to `git fast-import`, and returns the commit's hash. */
  importCommit(stream: Buffer): Promise<string> {
    const added = this.importing.then(async () =>
      (await this.git(['fast-import', '--quiet', '--force', '--done'], stream)).toString().trim(),
    );
    this.importing = added.catch(() => undefined);
    return added;
  }

  readCommitTime(commit: string): Promise<string> {
    return this.gitText('log', '-1', '--format=%ct', commit);
  }

  /** One `git ls-tree` line for each top-level entry of the commit. */
  async listRootEntries(commit: string): Promise<string[]> {
    return (await this.gitText('ls-tree', commit)).split('\n');
  }

  /** Rename detection is off, so a rename lists both its old and its new path. */
  async changedPaths(from: string, to: string): Promise<string[]> {
    const names = await this.git([
      'diff-tree',
      '-r',
      '-z',
      '--no-renames',
      '--name-only',
      from,
      to,
    ]);
    return names.toString().split('\0').filter(Boolean);
  }

  diff(from: string, to: string): Promise<Buffer> {
    return this.git(['diff-tree', '-p', '--binary', '--no-renames', from, to]);
  }

  /**
   * Writes a git bundle with every candidate as a branch. Returns false if there are no candidates.
   */
  async writeBundle(loop: Loop, path: string): Promise<boolean> {
    const candidates = candidatesOf(loop);
    if (candidates.length === 0) return false;
    const updates = candidates.map(
      ({ arm, proposal }) => `update refs/heads/${arm} ${proposal.commit}\n`,
    );
    await this.git(['update-ref', '--stdin'], Buffer.from(updates.join('')));
    const [partialPath, branches] = [resolve(`${path}.partial`), candidates.map(({ arm }) => arm)];
    await this.git([
      'bundle',
      'create',
      '--quiet',
      partialPath,
      `^${loop.plan.base.commit}`,
      ...branches,
    ]);
    renameSync(partialPath, path);
    return true;
  }
}
