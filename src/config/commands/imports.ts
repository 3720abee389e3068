/**
 * The paths that Python or JavaScript source may load. A part that the source computes is UNKNOWN.
 * The caller keeps those that exist.
 */
import { dirname, join, resolve } from 'node:path';
import { UNKNOWN } from './shell-paths.js';

const JS_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`]((?:\.\.?(?=[/'"`])|\/)[^'"`\n?]*)/g;
const SCRIPT_ENDINGS = ['js', 'mjs', 'cjs', 'jsx', 'ts', 'mts', 'cts', 'tsx'];
const JS_ENDINGS = [...SCRIPT_ENDINGS, 'json'];
const PYTHON_IMPORT =
  /(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]*)?\bimport\b[ \t]*(\([^)]*\)|[^\n;]*)/gm;
const IMPORT_CALL =
  /\b(?:require|import|import_module|__import__|run_module)\s*\(((?:[^()\n]|\([^()\n]*\))*)\)/g;
const SUBPATH_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`]#/;
const OWN_FOLDER = /^(?:\$\{)?(?:__dirname|import\.meta\.dirname)\}?/;
const STRING = /(['"`])([^'"`\n]{1,200})\1/g;
const USES_OWN_FOLDER = /REPLAY_SWEEP_DIR|__dirname|__file__|import\.meta/;
export const SCRIPT_NAME = /\.([cm]?[jt]sx?|py|(ba|z)?sh|rb|pl|php)$/;

const stringsIn = (text: string) => [...text.matchAll(STRING)].map(([, , value = '']) => value);

/** What each call that imports is given, as one string. Several arguments are joined by `separator`. */
function computedImports(text: string, separator: string): string[] {
  return [...text.matchAll(IMPORT_CALL)].map(([, argument = '']) =>
    [...argument.matchAll(/\bf?(['"])(.*?)\1|(['"`])(.*?)\3|[\w.$[\]]+\(?|,/g)]
      .map(([token, , formatted, , plain]) => {
        const literal = formatted ?? plain;
        if (literal !== undefined) {
          return literal.replace(OWN_FOLDER, '.').replace(/\$?\{[^}]*\}/g, UNKNOWN);
        }
        if (token === ',') return separator;
        return token.endsWith('(') ? '' : OWN_FOLDER.test(token) ? '.' : UNKNOWN;
      })
      .join(''),
  );
}

/** Whether the source imports through the `imports` of its package.json. */
export const hasSubpathImports = (text: string) => SUBPATH_IMPORT.test(text);

/** The files that the `imports` of a package.json in `folder` lead to. */
export function subpathTargets(imports: unknown, folder: string): string[] {
  return stringsIn(JSON.stringify(imports ?? null))
    .filter((target) => target.startsWith('./'))
    .map((target) => join(folder, target));
}

export function javascriptImports(text: string, folder: string | null): string[] {
  const names = [
    ...[...text.matchAll(JS_IMPORT)].map(([, name = '']) => name),
    ...computedImports(text, '/').filter((name) => /^\.\.?\//.test(name)),
  ];
  return names.flatMap((name) => {
    if (folder === null && !name.startsWith('/')) return [];
    const path = resolve(folder ?? '/', name);
    // Without a stated ending, a computed name would match data and outputs too.
    if (path.endsWith(UNKNOWN)) return SCRIPT_ENDINGS.map((ending) => `${path}.${ending}`);
    return [
      path,
      // TypeScript imports x.ts as x.js.
      ...['ts', 'tsx'].map((ending) => path.replace(/(?<=\.[cm]?)jsx?$/, ending)),
      ...JS_ENDINGS.flatMap((ending) => [`${path}.${ending}`, `${path}/index.${ending}`]),
    ];
  });
}

/** The folders that Python source may add to `sys.path`, each relative to one of `bases`. */
export function pythonPathAdditions(text: string, bases: readonly string[]): string[] {
  if (!/sys\.path|addsitedir/.test(text)) return [];
  const lines = text
    .split('\n')
    .filter((line) => /sys\.path|addsitedir|__file__|REPLAY_/.test(line));
  return lines.flatMap((line) => {
    const names = stringsIn(line).filter((name) => name !== 'REPLAY_SWEEP_DIR');
    const parts = names.map((name) => name.replace(/^\{.*\}/, ''));
    return [
      ...names.filter((name) => name.startsWith('/')),
      ...bases.flatMap((base) => [
        base,
        join(base, ...parts),
        ...parts.map((part) => join(base, part)),
      ]),
    ];
  });
}

/** `folder` is where the source is, and `searchPath` is where its absolute imports are looked for. */
export function pythonImports(
  text: string,
  folder: string | null,
  searchPath: readonly string[],
): string[] {
  const statements = [...text.replaceAll('\\\n', ' ').matchAll(PYTHON_IMPORT)];
  const modules = statements.flatMap(([, from, list = '']) => {
    const names = list
      .replace(/#.*/g, '')
      .split(',')
      .map((item) => /[\w.]+/.exec(item)?.[0] ?? '');
    return from === undefined ? names : names.map((name) => from.replace(/(?<=\w)$/, '.') + name);
  });
  const called = computedImports(text, ' ').map((name) => name.split(' ')[0] ?? '');
  // A name that is wholly computed could be any module, so it is left to `inputs`.
  modules.push(...called.filter((name) => /\w/.test(name)));
  return modules.flatMap((module) => {
    const dots = /^\.*/.exec(module)?.[0].length ?? 0;
    const parts = module.split('.').filter(Boolean);
    const bases =
      dots === 0 ? searchPath : folder === null ? [] : [join(folder, '../'.repeat(dots - 1))];
    // Importing a.b runs a's __init__.py too.
    return bases.flatMap((base) => [
      ...(dots > 0 ? [join(base, '__init__.py')] : []),
      ...parts
        .map((_, index) => join(base, ...parts.slice(0, index + 1)))
        .flatMap((path) => [`${path}.py`, `${path}/__init__.py`]),
    ]);
  });
}

/** Scripts that source loads or starts by a computed path, such as `join(__dirname, 'x.js')`. */
export function scriptsInStrings(text: string, bases: readonly string[]): string[] {
  if (!USES_OWN_FOLDER.test(text)) return [];
  return text.split('\n').flatMap((line) => {
    const parts = stringsIn(line).map((name) => name.replace(/^.*\}/, ''));
    return parts.flatMap((name, index) =>
      SCRIPT_NAME.test(name)
        ? bases.flatMap((base) => [join(base, name), join(base, parts[index - 1] ?? '', name)])
        : [],
    );
  });
}

/** `folder` and its ancestors, up to `top`. Only `folder` itself if it is not under `top`. */
export function foldersUpTo(folder: string, top: string): string[] {
  return folder.startsWith(`${top}/`) ? [folder, ...foldersUpTo(dirname(folder), top)] : [folder];
}
