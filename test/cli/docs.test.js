// The manual's examples. Those of the library and of querying are run by their own tests.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { BIN, ROOT, SAMPLE, sandbox } from '../support/command.js';
import { PATH } from '../support/sweep.js';

const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const blocksOf = (language, pages = PAGES) =>
  pages.flatMap((page) =>
    [...read(page).matchAll(/```(\w*)\n([^]*?)```/g)]
      .filter(([, given]) => given === language)
      .map(([, , text]) => [page, text]),
  );

/** These need a real agent, a server, another tool's files or a name from the reader, or never end. */
const CANNOT_RUN =
  /--agent claude|--nats|<\w+>|\[--|replay (view|tail)|npm |^claude |logs\/|improve-run/m;

it.for(
  blocksOf(
    'sh',
    PAGES.filter((page) => !page.includes('querying')),
  ).filter(([, text]) => !CANNOT_RUN.test(text)),
)('runs the commands in %s', ([, text]) => {
  const box = sandbox();
  const env = { PATH: `${box.path('bin')}:${PATH}`, HOME: box.cwd };
  chmodSync(box.write('bin/replay', `#!/bin/sh\nexec node '${BIN}' "$@"`), 0o755);
  box.write('results.csv', blocksOf('csv')[0][1]);
  if (text.includes(' sweep.yaml')) box.ok('init .');
  if (text.includes('rescore')) box.ok('run sweep.yaml --ledger ledger.jsonl', { env });
  else if (!text.includes('--into ledger')) box.write('ledger.jsonl', readFileSync(SAMPLE));
  for (const day of ['monday', 'tuesday']) box.write(`${day}.jsonl`, readFileSync(SAMPLE));
  const { status, stderr } = spawnSync('sh', ['-ec', text], {
    cwd: box.cwd,
    env,
    encoding: 'utf8',
  });
  expect(text.includes('--gate') ? [0, 4] : [0], stderr).toContain(status);
});

it('names only commands and flags that exist, and lists every command', () => {
  const box = sandbox();
  const help = { '': box.ok('--help').stdout };
  const commands = [
    ...help['']
      .split('Commands:')[1]
      .split('\n\n')[0]
      .matchAll(/^ {2}(\w+)/gm),
  ]
    .map(([, name]) => name)
    .filter((name) => name !== 'help');
  for (const name of commands) help[name] = box.ok(`${name} --help`).stdout;
  expect(
    commands.filter((name) => !read('docs/commands.md').includes(`\`replay ${name}\``)),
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

it.for(blocksOf('yaml'))('has YAML in %s that fits the schema', ([, text]) => {
  const given = parse(text);
  const graders = Array.isArray(given) ? given : given.graders;
  const tasks = given.tasks?.length ? given.tasks : [{ id: 't', graders }];
  const file = { ...(!given.evolve && { arms: { a: {} } }), ...(!graders && given), tasks };
  const fits = new Ajv({ strict: false }).compile(
    JSON.parse(read(`dist/schemas/${given.evolve ? 'loop' : 'sweep'}.json`)),
  );
  expect(fits(file) || fits.errors).toBe(true);
});

it('has no link that leads nowhere', () => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const path = file ? join(dirname(page), file) : page;
        return !existsSync(join(ROOT, path)) || (anchor && !anchorsOf(path).includes(anchor));
      })
      .map(([link]) => `${page} ${link}`),
  );
  expect(broken).toEqual([]);
});
