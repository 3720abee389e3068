// Checks the manual's flags, YAML, links and marks. test/support/examples.js runs its commands.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import { memoize } from 'es-toolkit';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { ROOT, sandbox } from '../support/command.js';
import { SKIP_REASONS, suiteOf } from '../support/examples.js';
import { anchorsOf, blocksIn, blocksOf, PAGES, read } from '../support/manual.js';

it('names only commands and flags that exist, and lists every command', () => {
  const box = sandbox();
  const help = { '': box.ok('--help').stdout };
  const commands = [...help[''].matchAll(/^ {2}(?!help )(\w+) {2}/gm)].map(([, name]) => name);
  expect(commands).toEqual(expect.arrayContaining(['init', 'certify']));
  for (const name of commands) help[name] = box.ok(`${name} --help`).stdout;
  expect(
    commands.filter((name) => !read('docs/reference/commands.md').includes(`\`replay ${name}\``)),
  ).toEqual([]);

  const uses = PAGES.flatMap((page) =>
    [...read(page).matchAll(/(?<=^|[`&|] ?|npx )replay (\S+)([^`&|#\n]*)/gm)].map((use) => [
      page,
      ...use,
    ]),
  );
  expect(uses.length).toBeGreaterThan(80);
  const unknown = uses.flatMap(([page, whole, name]) =>
    (whole.split('`')[0].match(/--[a-z-]+/g) ?? [])
      .filter((flag) => !new RegExp(`${flag}(?![a-z-])`).test(help[name.split('`')[0]] ?? help['']))
      .map((flag) => `${page}: ${name} ${flag}`),
  );
  expect(unknown).toEqual([]);
});

const validatorOf = memoize((name) =>
  new Ajv({ strict: false }).compile(JSON.parse(read(`dist/schemas/${name}.json`))),
);

it.for(blocksOf('yaml'))('has YAML in %s that fits the schema', ([, text]) => {
  const given = parse(text);
  const graders = Array.isArray(given) ? given : given.graders;
  const tasks = given.tasks?.length ? given.tasks : [{ id: 't', graders }];
  const file = { ...(!given.evolve && { arms: { a: {} } }), ...(!graders && given), tasks };
  const fits = validatorOf(given.evolve ? 'loop' : 'sweep');
  expect(fits(file) || fits.errors).toBe(true);
});

const leadsSomewhere = (path, anchor) =>
  existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor));

it('has no link that leads nowhere', () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(
        ([, file, anchor]) => !leadsSomewhere(file ? join(dirname(page), file) : page, anchor),
      )
      .map(([link]) => `${page} ${link}`),
  );
  expect(broken).toEqual([]);
});

it('is named rightly by messages, comments and examples', () => {
  const files = ['ledgers', 'projections', 'replay', 'src', 'examples']
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true }).map((name) => `${folder}/${name}`),
    )
    .filter((path) => /\.(tsx?|m?js|py|sh|ya?ml|jq|sql)$/.test(path) && !path.includes('.blobs/'));
  const mentions = [...files, 'package.json'].flatMap((file) =>
    [...read(file).matchAll(/\b(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)].map(([, page, anchor]) => ({
      file,
      page,
      anchor,
    })),
  );
  expect(mentions.length).toBeGreaterThan(10);
  expect(mentions.filter(({ page, anchor }) => !leadsSomewhere(page, anchor))).toEqual([]);
});

it("lists every page in the README's table of contents", () => {
  const contents = read('README.md').split('## Manual')[1];
  expect(PAGES.filter((page) => !contents.includes(`(${page})`))).toEqual(['README.md']);
});

const LANGUAGES = 'sh text csv json jsonl yaml toml js ts python jq sql mermaid'.split(' ');
const MARKS = ['suite', 'skip', 'exit', 'until', 'output', 'file'];

/** What would let a block escape its test, or null. */
function faultOf(block, previous) {
  const { language, marks, text } = block;
  const suite = suiteOf(block);
  const runner = `test/${suite}/manual.test.js`;
  if (!LANGUAGES.includes(language)) return 'has no known language; shell is `sh`';
  if (Object.keys(marks).some((mark) => !MARKS.includes(mark))) return 'has an unknown mark';
  if ('skip' in marks && !(marks.skip in SKIP_REASONS)) return 'is skipped for no known reason';
  if (suite && !(leadsSomewhere(runner) && read(runner).includes(`testExamples('${suite}'`))) {
    return `is not run by ${runner}`;
  }
  if ((marks.exit || marks.until) && text.trim().replaceAll('\\\n', '').includes('\n')) {
    return 'must be one command, or the later ones might not run';
  }
  if ('output' in marks && !(previous && suiteOf(previous))) return 'follows no block that is run';
  if (language !== 'sh' && /^(\$|npx|npm|replay|claude|codex|git|jq) /.test(text)) {
    return 'must be `sh`';
  }
  return null;
}

it('has no shell example that is neither run nor marked with the reason why not', () => {
  const faults = PAGES.map(blocksIn).flatMap((blocks) =>
    blocks.flatMap((block, index) => {
      const fault = faultOf(block, blocks[index - 1]);
      return fault ? [`${block.place} ${fault}`] : [];
    }),
  );
  expect(faults).toEqual([]);
});
