/**
 * Packs the sweep file and the files that it names for workers. Refuses any file that holds a
 * secret.
 */
import { writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { putBlob } from '../../../ledgers/blobs.js';
import { badInput } from '../../../ledgers/errors.js';
import { redactor, secretsIn, type Secret } from '../../../ledgers/events/redact.js';
import { getOrSet } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import type { LocalFiles } from '../../config/local-files.js';
import { digestCommand, digestScript } from '../../config/commands/version-1.js';
import { loadGrading } from '../../graders/grading.js';
import type { RunnerContext } from '../../runner/context/context.js';
import {
  prepareArm,
  secretSources,
  type Experiment,
  type ReadyArm,
  type ReadyTask,
} from '../../runner/planning/experiment.js';
import { RecipeBuilder } from '../../runner/planning/recipes.js';
import { applyLayers, type Item } from '../../workspace/item.js';
import { pack } from '../../workspace/pack.js';
import { sourceItems } from '../../workspace/source-items.js';
import type { BundleRef, SweepFileSource } from '../protocol.js';
import { firstPathContaining } from '../secrets.js';
import { findUnsentFiles, readUsedTexts } from './unsent-files.js';

export class FileBundle {
  /** These blobs are not evidence, so they are stored apart from the ledger's. */
  readonly store: string;
  sweepFileBlob = '';
  /** A run is sent only its arm's files, so it never gets a hidden test. */
  readonly arms = new Map<string, BundleRef>();
  readonly tasks = new Map<string, BundleRef>();
  private readonly secrets: Secret[];
  private readonly bundles = new Map<string, Promise<BundleRef>>();
  private readonly checkedLayers = new Map<string, Promise<void>>();

  private constructor(
    private readonly context: RunnerContext,
    { local, arms }: Experiment,
    private readonly allowsUnsent: boolean,
  ) {
    this.store = join(context.supervisor.scratch, 'outgoing');
    writeFileSync(this.store, '');
    this.secrets = secretsIn(...secretSources(local.file, arms.values()));
  }

  /**
   * Packs everything up front, so that a later edit changes nothing and a refusal comes before any
   * spending.
   */
  static async create(
    context: RunnerContext,
    experiment: Experiment,
    allowsUnsent: boolean,
  ): Promise<FileBundle> {
    const fileBundle = new FileBundle(context, experiment, allowsUnsent);
    fileBundle.sweepFileBlob = await fileBundle.packSweepFile();
    for (const arm of experiment.arms.values()) {
      fileBundle.arms.set(arm.name, await fileBundle.packArm(arm));
    }
    for (const task of experiment.tasks.values()) {
      context.supervisor.throwIfHalted();
      fileBundle.tasks.set(task.id, await fileBundle.packTask(task));
    }
    return fileBundle;
  }

  private packSweepFile(): Promise<string> {
    const { path, folder, source = new Map() } = this.context.local.file;
    const toYaml = (value: unknown) =>
      stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });
    const text = toYaml(source);
    // A prompt may well quote something that only looks like a key.
    const settings = toYaml(
      new Map([...source].filter(([key]) => key !== 'tasks' && key !== 'defaults')),
    );
    const secret = this.secrets.find(({ form }) => text.includes(form));
    if (secret || redactor()(settings) !== settings) {
      throw badInput(
        `${path} holds ${secret ? `the value of ${secret.name}` : 'what looks like a key'}, and would be sent to the workers`,
        'Write ${NAME} in its place, and set that variable on each worker.',
      );
    }
    const digests = this.context.local.history.toStored('all');
    const ledger = resolve(this.context.ledger.path);
    const sweepFileSource: SweepFileSource = {
      path: basename(path),
      folder,
      text,
      digests,
      ledger,
    };
    return putBlob(this.store, Buffer.from(JSON.stringify(sweepFileSource)));
  }

  private async packArm({ name, route, declared }: ReadyArm): Promise<BundleRef> {
    const local = this.context.local.withSweepFile(this.context.local.file);
    const at = declared.at('agent');
    await prepareArm(local, name, route, []);
    for (const word of [...(declared.agent.argv ?? []), ...declared.args]) {
      if (word.includes('REPLAY_SWEEP_DIR')) await digestCommand(local, at, word);
    }
    for (const path of [...local.usedPaths.keys()]) await digestScript(local, at, path);
    // Catches, for example, a file of environment variables that the agent's script reads.
    const [pathWithKey] = readUsedTexts(local).find(([, text]) => redactor()(text) !== text) ?? [];
    if (pathWithKey !== undefined) {
      throw badInput(
        `${pathWithKey} holds what looks like a key, and would be sent to the workers`,
        'Take it out, and give each worker its own.',
      );
    }
    const words = [
      ...(declared.agent.argv ?? []),
      ...declared.args,
      ...declared.wrap,
      ...declared.env.values(),
    ];
    this.requireNoUnsentFiles(
      `arm ${name}`,
      findUnsentFiles(
        local,
        words.flatMap((word) => word ?? []),
      ),
    );
    return this.packUsed(local);
  }

  private async packTask(task: ReadyTask): Promise<BundleRef> {
    const local = this.context.local.withSweepFile(this.context.local.file);
    await loadGrading(local, task);
    await new RecipeBuilder(local, Infinity, false).loadRecipes({ ...task, workspace: null });
    const commands = [task.setup, ...task.graders].flatMap((each) =>
      each && 'run' in each ? each.run : [],
    );
    this.requireNoUnsentFiles(`task ${task.id}`, findUnsentFiles(local, commands));
    return this.packUsed(local);
  }

  /** Without such a file, every run or grading might fail on the workers and be scored as wrong. */
  private requireNoUnsentFiles(owner: string, paths: readonly string[]): void {
    if (paths.length === 0 || this.allowsUnsent) return;
    throw badInput(
      `${owner} seems to use ${formatList(paths, 5)}, which workers would not be sent`,
      'List that under inputs. If it is not needed, add --allow-unsent.',
    );
  }

  private packUsed({ usedPaths, isSweepOrLedgerFile }: LocalFiles): Promise<BundleRef> {
    return getOrSet(this.bundles, JSON.stringify([...usedPaths]), async () => {
      const layers: Item[][] = [];
      for (const path of new Set(usedPaths.values())) {
        layers.push(await sourceItems(path, path.slice(1), isSweepOrLedgerFile));
      }
      const items = [...applyLayers(layers).values()];
      this.refuseSecrets(items, (path) => `/${path}`);
      const copies = [...usedPaths].filter(([written]) => /^[/~]/.test(written));
      return { blob: await putBlob(this.store, pack(items)), copies };
    });
  }

  private refuseSecrets(items: readonly Item[], describePath: (path: string) => string): void {
    for (const { name, form } of this.secrets) {
      const path = firstPathContaining(items, form);
      if (path === undefined) continue;
      throw badInput(
        `${describePath(path)} holds the value of ${name}, and would be sent to the workers`,
        'Take it out, or leave that file out with workspace.exclude. If it is no secret, unset the variable.',
      );
    }
  }

  /** Throws if a layer in the ledger's blob store holds a secret. */
  async requireNoSecret(layer: string, task: string): Promise<void> {
    if (this.secrets.length === 0) return;
    await getOrSet(this.checkedLayers, layer, () =>
      this.context.layers.open({ workspace: layer }, ({ before }) =>
        this.refuseSecrets([...before.values()], (path) => `${path}, in the workspace of ${task},`),
      ),
    );
  }
}
