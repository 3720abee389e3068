import type { Child, Command, OnChunk } from './child.js';
import { Halted, type JobDirectory, type ProcessControl, type Supervisor } from './supervisor.js';

/** One job's view of a supervisor. Halting the scope stops this job and no other. */
export class JobScope implements ProcessControl {
  private haltReason: string | null = null;

  constructor(private readonly supervisor: Supervisor) {}

  get mark(): string {
    return this.supervisor.mark;
  }

  get halted(): string | null {
    return this.haltReason ?? this.supervisor.halted;
  }

  halt(reason: string): void {
    this.haltReason ??= reason;
  }

  throwIfHalted(): void {
    if (this.halted !== null) throw new Halted();
  }

  withJobDirectory<Result>(work: (directory: JobDirectory) => Promise<Result>): Promise<Result> {
    return this.supervisor.withJobDirectory(work);
  }

  start(command: Command, onChunk: OnChunk): Child {
    this.throwIfHalted();
    return this.supervisor.start(command, onChunk);
  }
}
