import { pathToFileURL } from 'node:url';

/**
 * Imports a module by its path. This is built as a separate file, because code that is loaded from
 * V8's code cache cannot use `import()`.
 */
export function importFile(path: string): Promise<unknown> {
  return import(pathToFileURL(path).href);
}
