// Checks the manual's flags, YAML and links. test/slow/docs.test.js runs its commands.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import { memoize } from 'es-toolkit';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { ROOT, sandbox } from '../support/command.js';
import { blocksOf, PAGES, read } from '../support/manual.js';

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
