/** Caches the sweep files that a worker has been sent, so that each is parsed once. */
import { getBlob } from '../../../ledgers/blobs.js';
import { redactor, secretsIn, type Redact, type Secret } from '../../../ledgers/events/redact.js';
import type { AgentInfo } from '../../agents/driver.js';
import { declaredArm, resolveConnections } from '../../config/arms.js';
import { LocalFiles } from '../../config/local-files.js';
import { sweepFileOf, type SweepFile } from '../../config/read.js';
import { settingsOf, type Settings } from '../../config/settings.js';
import { tasksOf, type Task } from '../../config/tasks.js';
import { formatKeyPath, parseYaml } from '../../config/yaml.js';
import { secretSources } from '../../runner/planning/experiment.js';
import { LayerCache } from '../../workspace/layers.js';
import type { SweepFileSource } from '../protocol.js';
import { restoreSecrets } from '../secrets.js';

const MAX_CACHED_SWEEPS = 8;

export interface CachedSweep {
  /** `file.folder` is a path on the coordinator's machine. */
  file: SweepFile;
  digests: SweepFileSource['digests'];
  ledger: SweepFileSource['ledger'];
  settings: Settings;
  tasks: Map<string, Task>;
  /** This machine's secrets, including the variables that the sweep file refers to. */
  secrets: Secret[];
  redact: Redact;
  layers: LayerCache;
  /** What the agents on this machine report about themselves, by arm. */
  facts: Map<string, AgentInfo>;
  /** The digests of each arm's programs when its facts were found. */
  inspectedPrograms: Map<string, string | undefined>;
}

export class SweepCache {
  private readonly cached = new Map<string, CachedSweep>();

  constructor(
    private readonly store: string,
    private readonly scratch: string,
    private readonly natsSecrets: Record<string, string | undefined>,
  ) {}

  async read(blob: string): Promise<CachedSweep> {
    const sweep =
      this.cached.get(blob) ??
      this.parse(JSON.parse((await getBlob(this.store, blob)).toString()) as SweepFileSource);
    this.cached.delete(blob);
    this.cached.set(blob, sweep);
    for (const [old, { layers }] of [...this.cached].slice(0, -MAX_CACHED_SWEEPS)) {
      layers.close();
      this.cached.delete(old);
    }
    return sweep;
  }

  private parse({ path, folder, text, digests, ledger }: SweepFileSource): CachedSweep {
    // Line numbers here differ from those in the user's file, so errors name keys instead.
    const yaml = { value: parseYaml(text, path).value, locate: formatKeyPath };
    const file = { ...sweepFileOf(path, yaml), folder };
    // A worker need not have the logins of every arm.
    const lenient = new LocalFiles({ ...file, runsOnFleet: true });
    const arms = [...file.config.arms.keys()].map((name) =>
      resolveConnections(lenient, declaredArm(file, name)),
    );
    const variables = [...secretSources(file, arms), this.natsSecrets];
    const secrets = secretsIn(...variables);
    return {
      file,
      digests,
      ledger,
      settings: settingsOf(file),
      tasks: new Map(tasksOf(file).map((task) => [task.id, task])),
      secrets,
      layers: new LayerCache(this.store, this.scratch, (items) => restoreSecrets(items, secrets)),
      redact: redactor(...variables),
      facts: new Map(),
      inspectedPrograms: new Map(),
    };
  }
}
