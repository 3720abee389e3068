/** Turns lists of paths to show and to hide into bubblewrap's mount options. */
import { lstatSync, readlinkSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithin } from '../../projections/agents/conduct/path-accesses.js';

const MAX_LINKS = 40;

export interface Resolved {
  /** The path without any link in it. */
  real: string;
  /** The links on the way there, each with its target. */
  links: [string, string][];
}

/** Null if the path does not exist, or this user cannot reach it. */
export function resolveLinks(path: string): Resolved | null {
  const [rest, links] = [path.split('/'), [] as Resolved['links']];
  let real = '/';
  try {
    for (let name = rest.shift(); name !== undefined; name = rest.shift()) {
      const next = join(real, name);
      if (!lstatSync(next).isSymbolicLink()) {
        real = next;
        continue;
      }
      const target = readlinkSync(next);
      if (links.push([next, target]) > MAX_LINKS) return null;
      if (target.startsWith('/')) real = '/';
      rest.unshift(...target.split('/'));
    }
  } catch {
    return null;
  }
  return { real, links };
}

/** All paths are absolute. Where one path lies inside another, the inner one decides. */
export interface FileView {
  /** The job's own mounts: bubblewrap's options, by the path that they mount. */
  own: Map<string, string[]>;
  read: readonly Resolved[];
  write: readonly Resolved[];
  /** Real paths. One that is also in `read` or `write` is shown. */
  hide: Iterable<string>;
}

/**
 * The sandbox starts with an empty root, so a path needs hiding only if it is inside a folder that
 * is shown. Only real paths are mounted, so that no link leads around a hidden path.
 */
export function mountOptions({ own, read, write, hide }: FileView): string[] {
  type Access = 'hide' | 'read' | 'write' | 'own';
  const wanted = new Map<string, Access>([
    ...[...hide].map((path) => [path, 'hide'] as const),
    ...read.map(({ real }) => [real, 'read'] as const),
    ...write.map(({ real }) => [real, 'write'] as const),
    ...[...own.keys()].map((path) => [path, 'own'] as const),
  ]);
  const inherited = (path: string): Access =>
    path === '/' ? 'hide' : (wanted.get(dirname(path)) ?? inherited(dirname(path)));
  const isShown = (access: Access) => access === 'read' || access === 'write';

  function optionsFor(path: string, access: Access): string[] {
    if (access === 'own') return own.get(path) ?? [];
    if (access === inherited(path)) return [];
    if (access !== 'hide') return [access === 'read' ? '--ro-bind' : '--bind', path, path];
    const stats = isShown(inherited(path)) && statSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    return stats.isDirectory() ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  }

  const links = [...new Map([...read, ...write].flatMap((each) => each.links))]
    .filter(([path]) => !isShown(inherited(path)) && !/^\/(dev|proc)\//.test(path))
    .flatMap(([path, target]) => ['--symlink', target, path]);
  // Sorting puts each folder before all that is in it.
  const mounts = [...wanted]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([path, access]) => optionsFor(path, access));
  return [...mounts, ...links];
}

export function resolveAll(paths: Iterable<string>): Resolved[] {
  return [...new Set(paths)].flatMap((path) => resolveLinks(path) ?? []);
}

export function realPaths(paths: Iterable<string>): string[] {
  return resolveAll(paths).map(({ real }) => real);
}

export function outside(paths: readonly Resolved[], folders: readonly string[]): Resolved[] {
  return paths.filter(({ real }) => !folders.some((folder) => isWithin(real, folder)));
}
