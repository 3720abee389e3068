/**
 * A workspace's test files. A runner loads every file that is named like a test, so one that a run
 * added could force the other tests to pass, or keep them from running.
 */
import { posix } from 'node:path';
import { escapeRegExp } from 'es-toolkit';
import { asBytes, asText } from '../system/files/byte-paths.js';
import { significantChanges, type FileChange } from '../workspace/evidence.js';
import type { Item } from '../workspace/item.js';
import type { WorkspaceTrees } from '../workspace/layers.js';
import { INSTALLED } from './runner-config.js';
import { itemAt, textOf } from './trees.js';

/**
 * The files that runners find by themselves. A test in C is listed in a build file, which would
 * break if the test were deleted.
 */
const DISCOVERED = /\.(py|[cm]?[jt]sx?|go|java|kt|rb|php|cs)$|^tests\/[^/]+\.rs$/;
const TEST_NAME =
  /^(tests?|test_.*|.*_test)\.(py|rb)$|^(test-.*|(.*[._-])?test|.*\.spec)\.[cm]?[jt]sx?$|_test\.go$|_spec\.rb$|Tests?\.(java|kt|php|cs)$/;
const TEST_FOLDER = /^(tests?|specs?|testdata|__(tests|mocks|snapshots)__)$/;
const DECLARES_TESTS =
  /^\s*((async )?def test|class Test|func (Test|Example|Fuzz)|@Test|\[(Test|Fact)|(await |RSpec\.)?(test|it|describe|suite)[ (.])|\b(assert|expect\b|TestCase|node:test)/m;
const IMPORT_LINE = /^\s*(from|import|export .* from|} from)\b.*|.*\b(require|import)\(.*/gm;

export const hasTestName = (path: string) => TEST_NAME.test(posix.basename(path));

/** The paths of the folders above `path` that are named like a folder of tests. */
export function testFoldersOf(path: string): string[] {
  const parts = path.split('/').slice(0, -1);
  return parts.flatMap((part, at) =>
    TEST_FOLDER.test(part) ? parts.slice(0, at + 1).join('/') : [],
  );
}

function importsOf(files: readonly (Item | undefined)[]): string[] {
  return files
    .filter((file) => file && DISCOVERED.test(file.path))
    .flatMap((file) => textOf(file)?.match(IMPORT_LINE) ?? []);
}

/** Whether one of the lines names the file, and the folder if that is what makes it look like a test. */
function isImported(path: string, lines: readonly string[]): boolean {
  const { name } = posix.parse(path);
  const words = [
    ...(/^(index|__init__)$/.test(name) ? [] : [name]),
    ...(hasTestName(path) ? [] : testFoldersOf(path).map((folder) => posix.basename(folder))),
  ].map((word) => new RegExp(`(?<![\\w:@-])${escapeRegExp(word)}(?![\\w-])`));
  // A bare `test` is far more often the runner's function than a file.
  const paths = lines.map((line) => /['"](.*)['"]/.exec(line)?.[1] ?? line);
  return paths.some((line) => words.every((word) => word.test(line)));
}

/** The layer that puts the test files back as they were at the start, and deletes those added. */
export function testFilesLayer(workspaces: WorkspaceTrees, hidden: readonly Item[]): Item[] {
  if (workspaces.changes.length === 0) return [];
  const { before } = workspaces;
  const changes = significantChanges(workspaces).filter(
    ({ path, isSameContent }) => !isSameContent && !INSTALLED.test(path),
  );
  const holdsTests = new Set(
    [...before.keys(), ...hidden.map(({ path }) => path)]
      .filter(hasTestName)
      .flatMap((path) => testFoldersOf(asText(path))),
  );
  // Deeper down, a folder such as django/test may be part of the product.
  const isTestFolder = (folder: string) =>
    /^tests?$|(^|\/)(testdata|__\w+__)$/.test(folder) ||
    holdsTests.has(folder) ||
    (posix.basename(folder) === 'test' && !itemAt(before, folder));

  function isTest({ path, before: original, after }: FileChange): boolean {
    const isInFolder = testFoldersOf(path).some(isTestFolder);
    if (original) {
      return isInFolder || (hasTestName(path) && DECLARES_TESTS.test(textOf(original) ?? ''));
    }
    // pytest runs the examples in such a file as doctests.
    if (/(^|\/)test[^/]*\.txt$/.test(path)) return textOf(after)?.includes('>>>') ?? true;
    return DISCOVERED.test(path) && (isInFolder || hasTestName(path));
  }

  const tests = new Set(changes.filter(isTest));
  if (tests.size === 0) return [];
  // A new file that the hidden tests or the edited code import is part of the work.
  const edited = changes.filter((change) => change.before && !tests.has(change));
  const imports = importsOf([...hidden, ...edited.map(({ after }) => after)]);
  return [...tests].flatMap(
    ({ path, before: original }): Item | [] =>
      original ?? (isImported(path, imports) ? [] : { kind: 'gone', path: asBytes(path) }),
  );
}
