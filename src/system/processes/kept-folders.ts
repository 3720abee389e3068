/** Notes in a scratch folder, each of which keeps one job's workspace from being removed. */
import { lstatSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const NOTE = '.kept';

interface Note {
  folder: string;
  content: unknown;
}

const pathOf = (scratch: string, name: string) => join(scratch, basename(name) + NOTE);

/** Null if it is missing, was cut short by a kill, or lies in a folder of another user. */
function parseNote(scratch: string, name: string): Note | null {
  try {
    if (lstatSync(scratch).uid !== process.geteuid?.()) return null;
    return JSON.parse(readFileSync(pathOf(scratch, name), 'utf8')) as Note;
  } catch {
    return null;
  }
}

export function writeNote(scratch: string, name: string, folder: string, content: unknown): void {
  writeFileSync(pathOf(scratch, name), JSON.stringify({ folder, content }), { mode: 0o600 });
}

export function readNote(scratch: string, name: string): unknown {
  return parseNote(scratch, name)?.content ?? null;
}

export function dropNote(scratch: string, name: string): void {
  rmSync(pathOf(scratch, name), { force: true });
}

function namesIn(scratch: string): string[] {
  try {
    return readdirSync(scratch).flatMap((file) =>
      file.endsWith(NOTE) ? basename(file, NOTE) : [],
    );
  } catch {
    return [];
  }
}

/** The paths of the notes, and of the job folders that they keep. */
export function keptPaths(scratch: string): Set<string> {
  return new Set(
    namesIn(scratch).flatMap((name) => {
      const note = parseNote(scratch, name);
      return note ? [pathOf(scratch, name), note.folder] : [];
    }),
  );
}

export function dropNotesExcept(scratch: string, wanted: ReadonlySet<string>): void {
  for (const name of namesIn(scratch)) if (!wanted.has(name)) dropNote(scratch, name);
}
