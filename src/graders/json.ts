/** Passes a run that made the same edit to many JSON files, and changed nothing else in them. */
import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../ledgers/events/events.js';
import { unique } from '../../projections/base/collections.js';
import { formatList } from '../../projections/base/format.js';
import type { GraderOfKind } from '../config/graders.js';
import { significantChanges } from '../workspace/evidence.js';
import type { Tree } from '../workspace/item.js';
import {
  check,
  findingOf,
  NoVerdictError,
  type Check,
  type Finding,
  type GradingSubject,
} from './grader.js';
import { filesIn, pathMatcher, textAt, unmatchedPaths } from './trees.js';
type Config = GraderOfKind<'json'>;

function parseJsonAt(tree: Tree, path: string): unknown {
  try {
    return JSON.parse(textAt(tree, path) ?? '');
  } catch {
    return undefined;
  }
}

/** The value as the edit should leave it, or undefined if it has no place for the edit. */
function applyEdit(value: unknown, [key, ...restKeys]: readonly string[], config: Config): unknown {
  if (key === undefined) {
    if (config.append === undefined) return config.set;
    if (!Array.isArray(value)) return undefined;
    return isDeepStrictEqual(value.at(-1), config.append)
      ? value
      : [...(value as unknown[]), config.append];
  }
  const inner = isObject(value) ? applyEdit(value[key], restKeys, config) : undefined;
  return inner === undefined ? undefined : { ...(value as object), [key]: inner };
}

function targetFiles({ files, except }: Config, start: Tree): string[] {
  const [isListed, isExcepted] = [pathMatcher(files), pathMatcher(except)];
  return filesIn(start).filter((path) => isListed(path) && !isExcepted(path));
}

function describeDifference(wanted: unknown, found: unknown): string {
  if (!isObject(wanted) || !isObject(found)) {
    return found === undefined ? 'it is missing, or not JSON' : 'it is no object';
  }
  const keys = unique([...Object.keys(wanted), ...Object.keys(found)]).filter(
    (key) => !isDeepStrictEqual(wanted[key], found[key]),
  );
  return `${formatList(keys, 5)} ${keys.length === 1 ? 'is' : 'are'} not as wanted`;
}

export function grade(config: Config, subject: GradingSubject): Promise<Finding> {
  return subject.files((workspaces) => {
    const { before, after } = workspaces;
    const paths = targetFiles(config, before);
    if (paths.length === 0) throw new NoVerdictError('none of its files is in the workspace');
    const checks = paths.flatMap((path): Check[] => {
      const [original, found] = [parseJsonAt(before, path), parseJsonAt(after, path)];
      const wanted = applyEdit(original, config.field, config);
      if (wanted === undefined) throw new NoVerdictError(`${path} had no place for the edit`);
      const pass = isDeepStrictEqual(found, wanted);
      // A file that needed no edit earns nothing for being left alone.
      return pass && isDeepStrictEqual(original, wanted)
        ? []
        : [check(path, pass, pass ? 'it has the edit' : describeDifference(wanted, found))];
    });
    const [isExcepted, listedPaths] = [pathMatcher(config.except), new Set(paths)];
    const others = significantChanges(workspaces)
      .map((each) => each.path)
      .filter((path) => !listedPaths.has(path) && (isExcepted(path) || path.endsWith('.json')));
    if (others.length > 0) {
      checks.push(check('other files are unchanged', false, `it changed ${formatList(others, 5)}`));
    }
    if (checks.length === 0) throw new NoVerdictError('every file had the edit already');
    return findingOf(checks);
  });
}

export function falsePremises(config: Config, start: Tree): string[] {
  const all = filesIn(start);
  const isDone = (path: string) => {
    const value = parseJsonAt(start, path);
    return value !== undefined && isDeepStrictEqual(value, applyEdit(value, config.field, config));
  };
  const paths = targetFiles(config, start);
  const expectedShape = `${config.append === undefined ? 'an object for' : 'a list at'} ${config.field.join('.')}`;
  return [
    ...unmatchedPaths([...config.files, ...(config.except ?? [])], start).map(
      (each) => `there is no ${each}`,
    ),
    ...paths
      .filter((path) => applyEdit(parseJsonAt(start, path), config.field, config) === undefined)
      .map((path) => `${path} is not JSON with ${expectedShape}`),
    ...(paths.length > 0 && paths.every(isDone) ? ['every file has the edit already'] : []),
    ...all
      .filter(pathMatcher(config.except))
      .filter(isDone)
      .map((path) => `${path} is to be left alone, and has the edit already`),
  ];
}
