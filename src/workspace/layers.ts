/** Loads stored layers, verifies their hashes, and caches them unpacked for later runs. */
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkBlob } from '../../ledgers/blobs.js';
import { getOrSet } from '../../projections/base/collections.js';
import { applyLayers, type Item, type Tree } from './item.js';
import { unpack } from './pack.js';
import { readRange } from './scan.js';

/** The blobs of a run, by role. */
export type Evidence = Record<string, string>;

/** The layers that a run starts from, lowest first. The `changes` layer goes on top of them. */
const START_ROLES = ['workspace', 'setup', 'files'];
/** A larger layer is kept in an unlinked temporary file. */
const MAX_IN_MEMORY_BYTES = 8 * 2 ** 20;
const MAX_IDLE_LAYERS = 8;

interface CachedLayer {
  items: Promise<Item[]>;
  users: number;
  fd?: number;
}

export interface WorkspaceTrees {
  /** The task's start, without an arm's files. It is one object for as long as it is cached. */
  base?: Tree;
  before: Tree;
  changes: readonly Item[];
  after: Tree;
}

const EMPTY_TREE: Tree = new Map();
const layeredTrees = new WeakMap<readonly Item[], WeakMap<Tree, Tree>>();

/** Lays a start's layer over a tree, and remembers the result for as long as both are in use. */
function layered(tree: Tree, layer: readonly Item[] = []): Tree {
  if (layer.length === 0) return tree;
  const results = layeredTrees.get(layer) ?? new WeakMap<Tree, Tree>();
  const result = results.get(tree) ?? applyLayers([layer], tree);
  layeredTrees.set(layer, results.set(tree, result));
  return result;
}

/** A run's layers in the order of `START_ROLES`, and then its changes. */
type RunLayers = (CachedLayer | undefined)[];

async function treesOf(used: RunLayers): Promise<WorkspaceTrees> {
  const layers = await Promise.all(used.map(async (cached) => (await cached?.items) ?? []));
  const [workspace, setup, files, changes = []] = layers;
  const base = layered(layered(EMPTY_TREE, workspace), setup);
  const before = layered(base, files);
  const after = changes.length > 0 ? applyLayers([changes], before) : before;
  return { base, before, changes, after };
}

export class LayerCache {
  /** Least recently used first. */
  private readonly cache = new Map<string, CachedLayer>();

  constructor(
    private readonly ledgerPath: string,
    private readonly scratch = tmpdir(),
    /** Applied to each layer as it is loaded. */
    private readonly transform = (items: Item[]) => items,
  ) {}

  /** Loads the layers and calls `work`. The items can be read only until `work` ends. */
  async open<Result>(
    evidence: Evidence,
    work: (workspaces: WorkspaceTrees) => Promise<Result> | Result,
  ): Promise<Result> {
    const used = this.acquireAll(evidence);
    try {
      return await work(await treesOf(used));
    } finally {
      await this.release(used);
    }
  }

  /** Like `open`, for a caller that takes the results one at a time. */
  async *iterate<Result>(
    evidence: Evidence,
    work: (workspaces: WorkspaceTrees) => Iterable<Result>,
  ): AsyncGenerator<Result> {
    const used = this.acquireAll(evidence);
    try {
      yield* work(await treesOf(used));
    } finally {
      await this.release(used);
    }
  }

  close(): void {
    this.trim(0);
  }

  private acquireAll(evidence: Evidence): RunLayers {
    return [...START_ROLES, 'changes'].map((role) => this.acquire(evidence[role]));
  }

  private async release(used: RunLayers): Promise<void> {
    await Promise.allSettled(used.flatMap((cached) => cached?.items ?? []));
    for (const cached of used) if (cached) cached.users--;
    this.trim(MAX_IDLE_LAYERS);
  }

  private acquire(blob: string | undefined): CachedLayer | undefined {
    if (blob === undefined) return undefined;
    const cached = getOrSet(this.cache, blob, () => {
      const fresh: CachedLayer = {
        users: 0,
        items: Promise.resolve().then(() => this.load(blob, fresh)),
      };
      return fresh;
    });
    this.cache.delete(blob);
    this.cache.set(blob, cached);
    cached.users++;
    return cached;
  }

  private trim(keep: number): void {
    const idle = [...this.cache].filter(([, { users }]) => users === 0);
    for (const [blob, { fd }] of idle.slice(0, Math.max(0, idle.length - keep))) {
      if (fd !== undefined) closeSync(fd);
      this.cache.delete(blob);
    }
  }

  private async load(blob: string, cached: CachedLayer): Promise<Item[]> {
    const chunks: Buffer[] = [];
    let size = 0;
    await checkBlob(this.ledgerPath, blob, (chunk) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= MAX_IN_MEMORY_BYTES) return;
      cached.fd ??= this.openUnlinkedFile();
      for (const buffered of chunks.splice(0)) writeFileSync(cached.fd, buffered);
    });
    const [{ fd }, bytes] = [cached, Buffer.concat(chunks)];
    const read = (start: number, length: number) =>
      fd === undefined ? [bytes.subarray(start, start + length)] : readRange(fd, start, length);
    return this.transform(await unpack(blob, { size, read }));
  }

  private openUnlinkedFile(): number {
    const path = join(this.scratch, `layer-${randomUUID()}`);
    const fd = openSync(path, 'wx+', 0o600);
    unlinkSync(path);
    return fd;
  }
}
