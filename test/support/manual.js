// The manual's pages, and their blocks of code.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './command.js';

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
export const read = (path) => readFileSync(join(ROOT, path), 'utf8');
export const blocksOf = (language, pages = PAGES) =>
  pages.flatMap((page) =>
    [...read(page).matchAll(/```(\w*)\n([^]*?)```/g)]
      .filter(([, given]) => given === language)
      .map(([, , text]) => [page, text]),
  );
