/**
 * A file of named lines. Each update replaces the whole file atomically, so a reader never sees
 * half a line.
 */
import { statSync, type Stats } from 'node:fs';
import { open, rename, rm, type FileHandle } from 'node:fs/promises';

const CHUNK_BYTES = 2 ** 20;

async function copyRange(from: FileHandle | null, to: FileHandle, start: number, end: number) {
  const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - start));
  for (let at = start; at < end;) {
    const read = await from?.read(buffer, 0, Math.min(buffer.length, end - at), at);
    if (!read?.bytesRead) throw new Error('another program has shortened it');
    await to.appendFile(buffer.subarray(0, read.bytesRead));
    at += read.bytesRead;
  }
}

export class LineFile {
  /** Each line's length in bytes, by name, in file order. */
  private readonly lengths = new Map<string, number>();
  private lastStats: Stats | null = null;

  constructor(
    private readonly path: string,
    private readonly draftPath: string,
  ) {}

  get bytes(): number {
    return this.lastStats?.size ?? 0;
  }

  /** Whether the file is unchanged since this object last wrote it. */
  get isIntact(): boolean {
    const now = statSync(this.path, { throwIfNoEntry: false });
    const fields = ['ino', 'size', 'mtimeMs'] as const;
    return now !== undefined && fields.every((field) => now[field] === this.lastStats?.[field]);
  }

  /**
   * Replaces the lines whose names are already in the file, and appends the rest. `lines` must come
   * in file order.
   */
  async upsert(lines: AsyncIterable<[name: string, text: string]>): Promise<void> {
    const starts = new Map<string, number>();
    let [copied, end] = [0, 0];
    for (const [name, length] of this.lengths) {
      starts.set(name, end);
      end += length;
    }
    const mode = statSync(this.path, { throwIfNoEntry: false })?.mode;
    const old = this.lastStats && (await open(this.path));
    let draft: FileHandle | undefined;
    const openDraft = async () => {
      await rm(this.draftPath, { force: true });
      return open(this.draftPath, 'wx', mode);
    };
    try {
      for await (const [name, text] of lines) {
        draft ??= await openDraft();
        const start = starts.get(name) ?? end;
        await copyRange(old, draft, copied, start);
        await draft.appendFile(text);
        copied = start + (this.lengths.get(name) ?? 0);
        this.lengths.set(name, Buffer.byteLength(text));
      }
      if (!draft && this.lastStats) return;
      draft ??= await openDraft();
      await copyRange(old, draft, copied, end);
      await draft.datasync();
      await rename(this.draftPath, this.path);
      this.lastStats = await draft.stat();
    } finally {
      await Promise.allSettled([old, draft].map(async (file) => file?.close()));
      await rm(this.draftPath, { force: true });
    }
  }
}
