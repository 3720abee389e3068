// The manual's pages, and their blocks of code.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './command.js';

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
export const read = (path) => readFileSync(join(ROOT, path), 'utf8');

const FENCE = /^( *)```(.*)\n([^]*?)^\1```$/gm;
const ONLY_NPM_SCRIPTS = /^(npm (test|run)\b.*\n)+$/;

/**
 * A page's blocks of code. Words after a block's language, such as `exit=4`, are its `marks`, which
 * examples.js explains. Markdown does not show them.
 */
export function blocksIn(page) {
  const markdown = read(page);
  return [...markdown.matchAll(FENCE)].map(({ 1: indent, 2: info, 3: body, index }) => {
    const [language, ...words] = info.split(' ');
    const text = body.replace(new RegExp(`^${indent}`, 'gm'), '');
    const marks = Object.fromEntries(words.map((word) => word.split(/=(.*)/, 2)));
    if (language === 'sh' && ONLY_NPM_SCRIPTS.test(text)) marks.skip ??= 'tests';
    const place = `${page}:${markdown.slice(0, index).split('\n').length}`;
    return { page, place, language, marks, text };
  });
}

export const blocksOf = (language, pages = PAGES) =>
  pages
    .flatMap(blocksIn)
    .filter((block) => block.language === language)
    .map(({ page, text }) => [page, text]);

/** The anchors that GitHub gives a page's headings. */
export const anchorsOf = (page) =>
  [
    ...read(page)
      .replace(FENCE, '')
      .matchAll(/^#+ (.*)/gm),
  ].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
