/** What a placebo arm gets in place of another arm's words. */
import { fileOf, type Item } from '../workspace/item.js';
import { FRONT_MATTER, textOf } from './skills.js';

/**
 * Neutral filler text for placebo arms. It asks for nothing, and does not hint at care, haste or
 * checking.
 */
const SENTENCES = [
  'The river leaves the hills at a bend where willows grow.',
  'In spring the meadows on both banks are green, and by August they have turned yellow.',
  'A stone bridge with three arches carries the road to the market town.',
  'Herons stand in the shallows below the mill.',
  'Further down, the valley widens and the fields give way to orchards.',
  'The water is brown after rain and clear in a dry month.',
  'At the coast there are dunes, a harbour and a row of white houses.',
];

export function placebo(length: number): string {
  const passage = `${SENTENCES.join(' ')}\n\n`;
  const text = passage.repeat(Math.ceil(length / passage.length)).slice(0, length);
  // Trailing whitespace becomes dots, because an agent that trims its instructions would shorten
  // the text.
  return text.replace(/\s+$/, (space) => '.'.repeat(space.length));
}

const PROSE_FILE = /\.(md|mdc|mdx|markdown|rst|txt)$|(^|\/)\.\w+rules$/i;
const BUILD_FILE = /(^|\/)(CMakeLists|[\w-]*(requirements|constraints)[\w-]*)\.txt$/;
const IMPORT_LINE = /(\n?^@\S+$\n?)/m;

/**
 * Front matter and `@file` lines stay, because they decide when the agent loads the text and what
 * it loads with it.
 */
function placeboOfFile(text: string): string {
  const [frontMatter = ''] = FRONT_MATTER.exec(text) ?? [];
  const parts = text.slice(frontMatter.length).split(IMPORT_LINE);
  return frontMatter + parts.map((part, at) => (at % 2 ? part : placebo(part.length))).join('');
}

/**
 * Stand-ins for what an arm lays over a workspace: the same deletions, and filler as long as each
 * file of prose. Code and settings have no inert form, so they are left out.
 */
export function placeboItems(items: readonly Item[]): Item[] {
  return items.flatMap((item) => {
    if (item.kind === 'gone') return item;
    if (!PROSE_FILE.test(item.path) || BUILD_FILE.test(item.path)) return [];
    if (item.kind !== 'file') return item.kind === 'link' ? item : [];
    return fileOf(item.path, Buffer.from(placeboOfFile(textOf(item))));
  });
}
