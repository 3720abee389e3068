/**
 * Named pipes for a child's output. Node's own pipes are sockets, on which Linux refuses to open
 * /dev/stdout and /dev/stderr, so `echo failed > /dev/stderr` would itself fail.
 */
import { spawnSync } from 'node:child_process';
import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import type { Readable } from 'node:stream';

const BATCH_SIZE = 8;

export interface Pipe {
  /** The write end, for the child. The caller closes it once the child has started. */
  fd: number;
  reader: Readable;
}

export class PipePool {
  private readonly free: string[] = [];
  private createdCount = 0;
  private available = process.platform === 'linux';

  constructor(private readonly folder: string) {}

  open(): Pipe | null {
    const path = this.free.pop() ?? this.createBatch();
    if (path === undefined) return null;
    const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const fd = openSync(path, constants.O_WRONLY);
    const reader = new Socket({ fd: readEnd, readable: true, writable: false });
    // A pipe can be reused only after every writer has closed it.
    reader.once('close', () => reader.readableEnded && this.free.push(path));
    return { fd, reader };
  }

  private createBatch(): string | undefined {
    if (!this.available) return undefined;
    const paths = Array.from({ length: BATCH_SIZE }, () =>
      join(this.folder, `pipe-${this.createdCount++}`),
    );
    this.available =
      spawnSync('mkfifo', paths, { env: { PATH: `${process.env.PATH ?? ''}:/usr/bin:/bin` } })
        .status === 0;
    if (this.available) this.free.push(...paths);
    return this.free.pop();
  }
}
