import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

/** The executable file that a shell with this PATH would run. */
export function findProgram(
  program: string,
  searchPath = '/usr/local/bin:/usr/bin:/bin',
): string | undefined {
  return searchPath
    .split(delimiter)
    .map((folder) => resolve(folder, program))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}
