/** Redacts workspaces and other blobs. A blob that changes is stored in the copy under its new name. */
import { checkBlob, putBlob, readBlob } from '../../../ledgers/blobs.js';
import { asText } from '../../system/files/byte-paths.js';
import { fileOf, type FileItem, type Item } from '../../workspace/item.js';
import { LayerCache } from '../../workspace/layers.js';
import { pack } from '../../workspace/pack.js';
import { isCompressed, MAX_COMPRESSED_BYTES, searchCompressed } from './compressed-files.js';
import { ChunkRedactor, type TextFinder } from './text-finder.js';

const REMOVED_FILE = '[redacted: this compressed file held a text that was removed]\n';

function* redactedChunks(file: FileItem, redactor: ChunkRedactor): Generator<Buffer> {
  for (const chunk of file.read()) yield redactor.push(chunk);
  yield redactor.end();
}

export class BlobRedactor {
  /** The name in the copy of each blob that has been searched. */
  readonly names = new Map<string, string>();
  /** The paths of the compressed files that could not be searched. */
  readonly unsearched = new Set<string>();

  constructor(
    private readonly finder: TextFinder,
    private readonly source: string,
    private readonly copy: string,
  ) {}

  /** Returns whether the blob held a text. */
  async redact(blob: string, isWorkspace: boolean): Promise<boolean> {
    if (!this.names.has(blob)) {
      this.names.set(blob, await (isWorkspace ? this.redactLayer(blob) : this.redactContent(blob)));
    }
    return this.names.get(blob) !== blob;
  }

  private async redactContent(blob: string): Promise<string> {
    const { finder, source, copy } = this;
    const trial = new ChunkRedactor(finder);
    await checkBlob(source, blob, (chunk) => trial.push(chunk));
    trial.end();
    if (!trial.isChanged) return blob;
    async function* content() {
      const redactor = new ChunkRedactor(finder);
      for await (const chunk of readBlob(source, blob)) yield redactor.push(chunk);
      yield redactor.end();
    }
    return putBlob(copy, content());
  }

  private async redactLayer(blob: string): Promise<string> {
    const layers = new LayerCache(this.source);
    try {
      return await layers.open({ changes: blob }, ({ changes }) => {
        const items = changes.map((item) =>
          this.redactNames(item.kind === 'file' ? this.redactFile(item) : item),
        );
        const isSame = items.every((item, index) => item === changes[index]);
        return isSame ? blob : putBlob(this.copy, pack(items));
      });
    } finally {
      layers.close();
    }
  }

  /** Returns the same item if nothing changes, as `redactFile` does. */
  private redactNames(item: Item): Item {
    const { finder } = this;
    const changed = Object.entries(item).flatMap(([key, value]) => {
      if (typeof value !== 'string' || key === 'kind') return [];
      const isBytes = key === 'path' || key === 'target';
      const redacted = isBytes ? finder.redactBytes(value) : finder.redactText(value);
      return redacted === value ? [] : [[key, redacted] as const];
    });
    return changed.length > 0 ? { ...item, ...Object.fromEntries(changed) } : item;
  }

  private redactFile(file: FileItem): FileItem {
    const { finder } = this;
    const [start] = file.read();
    if (start && isCompressed(start)) {
      const finding =
        file.size > MAX_COMPRESSED_BYTES
          ? 'unknown'
          : searchCompressed(Buffer.concat([...file.read()]), finder);
      if (finding === 'found') {
        return {
          ...fileOf(file.path, Buffer.from(REMOVED_FILE), file.mode),
          mtimeMs: file.mtimeMs,
        };
      }
      if (finding === 'unknown') this.unsearched.add(asText(finder.redactBytes(file.path)));
    }
    // A file's size comes before its content in a layer, so the file is read twice.
    const trial = new ChunkRedactor(finder);
    let size = 0;
    for (const chunk of redactedChunks(file, trial)) size += chunk.length;
    const read = () => redactedChunks(file, new ChunkRedactor(finder));
    return trial.isChanged ? { ...file, size, read } : file;
  }
}
