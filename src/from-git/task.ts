/** Writes the files that a change's task needs, and makes its entry in the sweep file. */
import { isUtf8 } from 'node:buffer';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { digestOfFiles, type Commands } from './commands.js';
import type { Change } from './history.js';
import { LINK_MODE, type Snapshot } from './repository.js';

/** Keeps the user's own test runner from finding the copies, if they are inside the checkout. */
const HIDDEN_SUFFIX = '.hidden';

/** Where things go. All but `folder` are relative to it, as the sweep file writes them. */
export interface Layout {
  /** The sweep file's folder. */
  folder: string;
  /** The folder for all that is written beside the sweep file. */
  files: string;
  repo: string;
}

/** Each path of the workspace with its source, or with null if it is deleted. */
export type FileMap = Record<string, string | null>;

export function writeFileAt(path: string, content: Buffer | string, mode?: number): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
}

export const hiddenFolder = ({ files }: Layout, id: string) => `${files}/hidden/${id}`;

/** Copies the change's versions of its test files. */
export async function writeHiddenFiles(
  layout: Layout,
  id: string,
  change: Change,
  after: Snapshot,
) {
  const folder = hiddenFolder(layout, id);
  rmSync(join(layout.folder, folder), { recursive: true, force: true });
  const hidden: FileMap = {};
  // A sweep file cannot name a path that is not UTF-8.
  for (const path of change.tests.filter((each) => !each.includes('\ufffd'))) {
    const [mode, bytes] = [after.modeOf(path), await after.bytes(path)];
    if (mode === undefined) hidden[path] = null;
    else if (mode !== LINK_MODE) {
      hidden[path] = `${folder}/${path}${HIDDEN_SUFFIX}`;
      writeFileAt(join(layout.folder, hidden[path]), bytes, parseInt(mode.slice(-3), 8));
    } else if (path.includes('/') && isUtf8(bytes)) {
      // A link that is named by itself would be followed, and one inside a folder stays a link.
      const links = `${folder}/links${HIDDEN_SUFFIX}/${encodeURIComponent(posix.dirname(path))}`;
      hidden[posix.dirname(path)] = links;
      mkdirSync(join(layout.folder, links), { recursive: true });
      symlinkSync(bytes.toString(), join(layout.folder, links, posix.basename(path)));
    }
  }
  return hidden;
}

/** The folder is named after its content, so tasks with the same lock files name the same one. */
export function setupFolder({ files }: Layout, { setup }: Commands): string | undefined {
  return setup?.files && `${files}/setups/${digestOfFiles(setup.files).slice(0, 10)}`;
}

export function writeSetupFiles(layout: Layout, commands: Commands): void {
  for (const [path, bytes] of commands.setup?.files ?? []) {
    const mode = bytes.subarray(0, 2).toString() === '#!' ? 0o755 : 0o644;
    writeFileAt(join(layout.folder, setupFolder(layout, commands) ?? '', path), bytes, mode);
  }
}

export interface TaskParts {
  id: string;
  prompt: string;
  change: Change;
  commands: Commands;
  hidden: FileMap;
  /** The tests that were seen to flake in other tasks. */
  flaky?: string[];
}

export function taskEntry(
  layout: Layout,
  { id, prompt, change, commands, hidden, flaky }: TaskParts,
) {
  const { setup, test } = commands;
  return {
    id,
    prompt,
    workspace: { repo: layout.repo, commit: change.parent },
    ...(setup && { setup: { run: setup.run, workspace: setupFolder(layout, commands) } }),
    solution: { commit: change.sha },
    graders: [{ kind: 'tests', run: test, hidden, ...(flaky?.length && { flaky }) }],
  };
}
