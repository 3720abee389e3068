/** Makes a task's prompt from a change's commit messages, less what gives the fix away. */
import { unique } from '../../projections/base/collections.js';

export interface PromptSource {
  message: string;
  /** For a merge, the messages of the commits that it brought in. */
  merged: readonly string[];
  /** The lines that the change adds to the source, and to the tests. */
  addedSource: readonly string[];
  addedTests: readonly string[];
}

const INSTRUCTION = 'Make the change that this describes:';
const MIN_WORDS = 3;
/** A shorter line of the fix, such as `return x`, may be in a message by chance. */
const MIN_QUOTED_LENGTH = 10;

const MERGE_SUBJECT =
  /^Merged? (pull request|(remote-tracking )?branch(es)?|tag|commit|in|PR \d+:?|[0-9a-f]{7,}|['"]?[\w./-]+['"]?(?= into |$))(?!\S)/i;
const TRAILER =
  /^\s*([\w-]+-(by|to|on|id|url)|cc|refs?|see( also)?|link|bug|pr|issues?|related( to)?|reviewers?|test plan):\s|^\s*(See merge request|Merge (pull request|branch) |\(?cherry.picked from|This reverts commit|\W*Generated with|-{3,}\s*$|# Conflicts|#\t|[-*] \[[ x]])/i;
const DIFF =
  /^[ \t]*(diff --git |--- a\/|@@ -\d).*(\n([-+ @\\\t].*|index .*|diff .*|(new|deleted) file.*))*/gm;
const REFERENCE =
  /(?:\b(?:(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|see|refs?|in|from|by|since|of|for):? +)?(?:(?:issue|commit|PR|pull request) +)?)?(?:(?:\b[\w.-]+\/[\w.-]+|\bgh|\B)[#!]\d+\b|\bgh-\d+\b|\b(?:GHSA|CVE)(?:-\w+)+|\bissue ?\d+\b|https?:\/\/\S+\/(?:pulls?|issues|commits?|compare|merge_requests|blob)\/[^\s)]+|(?<![\w#'"`.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}(?![\w'"`-]))/gi;
const HOW_VERB =
  'us|add|call|check|chang|replac|remov|switch|mov|mak|sett|pass|wrapp|escap|return|convert|compar|swapp|introduc|initiali[sz]|guard|cast|round|sort|trimm|stripp|skipp|dropp|copy|clon|keep|stor|track|appl[y]|ensur|handl|updat|subtract|divid|multiply|split+|flipp|revers|test|rewrit|cach|clamp|not [a-z]+';
/** The end of a sentence such as "Keep accents by using normalize". */
const HOW_CLAUSE = new RegExp(`,? by (just |simply |also )?(${HOW_VERB})ing\\b.*`, 'is');
const HOW_SENTENCE =
  /^(((the|my|our|this|a) )?(\w+ )?(fix|solution|workaround|implementation|root cause|cause|culprit|trick)( here)?( is| was|:)|((we|I) )?(fix(ed)?|solved?|resolved?|address(ed)?) (this|it|that)\b|(fixed|solved|fix) (by|with|in|via)\b|(this|it|that) (is|was) (fixed|solved|done|achieved|caused)|to (fix|solve|address) (this|it|that)|this (\w+ )?reverts |(so |instead,? |just |simply )?((we|I) )?(now )?(use[ds]?|replace[ds]?|switch(ed)?|swap(ped)?|call|moved?|refactor(ed)?|changed? .* to) )/i;
/** After a message has described the problem, a sentence that starts like this tells the fix. */
const IMPERATIVE =
  /^((so|instead|now|this( \w+)?|we),? )*(add|anchor|apply|avoid|cache|change|check|collect|compare|compute|convert|copy|drop|ensure|escape|guard|handle|initiali[sz]e|introduce|keep|let|make|match|measure|move|normali[sz]e|pass|remove|return|rewrite|seriali[sz]e|set|skip|stop|store|strip|track|treat|update|wrap)s? /i;
const NAME_OF_TEST = /\b(Test[A-Z]|test_)\w|\w_test\b/;
const DECLARED_NAME = /\b(?:const|let|var|def|func|function|class) (\w*(?:[a-z][A-Z]|_)\w*)/g;
const ABOUT_TESTS =
  /^(also,? )?(test(s|ed)?\b|((I|we) )?(add(s|ed)?|updated?|includes?|fix(ed)?|wr[io]te) ([\w-]+ ){0,3}tests?\b)|^(docs?|chore|ci|style|lint)(\(.*\))?:/i;
/** A message of these words alone says nothing of what is wanted. */
const VAGUE = new Set(
  `a add added address again all an and another apply bug bugfix bugs build case change changes chore
  ci clean cleanup code comment comments edge error errors failing feat feedback few final fix fixed
  fixes fixing fixup for from green improve improvements in issue issues it lint make merge minor misc
  more of oops pass pr problem progress refactor regression review small some stuff suggestions test
  tests that the things this to tweak tweaks typo up update updated updates various wip with work`.split(
    /\s+/,
  ),
);

const withoutSpaces = (text: string) => text.replace(/\s+/g, '').replace(/;$/, '');

/** Returns a test of whether some text quotes code that only the fix has. */
function quoteFinder({
  addedSource,
  addedTests,
}: Pick<PromptSource, 'addedSource' | 'addedTests'>) {
  const tests = withoutSpaces(addedTests.join(''));
  const isCode = (text: string) => /[=<>|&*+[\]{}\\]|\([^)]|\.\w+\(/.test(text);
  // A signature says what to build, and a comment is prose that the message may well repeat.
  const isBody = (line: string) =>
    !/^(\/\/|#|\/?\*|(export )?(async )?(function|def|func) )/.test(line);
  const lines = addedSource.filter(isBody).map(withoutSpaces);
  const statements = lines
    .map((line) => line.replace(/^return/, ''))
    .filter((line) => line.length >= MIN_QUOTED_LENGTH && isCode(line) && !tests.includes(line));
  const isOfFix = (code: string) =>
    isCode(code) && !tests.includes(code) && lines.some((line) => line.includes(code));
  return (text: string) =>
    statements.some((line) => withoutSpaces(text).includes(line)) ||
    [...text.matchAll(/`([^`\n]+)`/g)].some(([, code = '']) => isOfFix(withoutSpaces(code)));
}

/** Like `quoteFinder`, for whole statements only, since a short quotation may be the interface. */
export function statementFinder(source: Pick<PromptSource, 'addedSource' | 'addedTests'>) {
  const quotesFix = quoteFinder(source);
  return (text: string) => quotesFix(text.replaceAll('`', ''));
}

function withoutReferences(text: string): string {
  return text
    .replace(REFERENCE, '\0')
    .replace(/\[([^\]\0]*)]\(\0\)/g, '$1')
    .replace(/\s*[([][\s,]*(\0[\s,]*(and )?)+[)\]]/g, '')
    .replace(/^[\s,]*(\0[\s,.:-]*)+|[ ,]*\0/g, '')
    .replace(/(\.[a-z]{1,3}):\d+\b/g, '$1')
    .trim();
}

/** Returns a function that cleans one paragraph of a message after another. */
function proseCleaner(source: PromptSource, quotesFix: (text: string) => boolean) {
  const tests = source.addedTests.join('\n');
  const privateNames = [...source.addedSource.join('\n').matchAll(DECLARED_NAME)]
    .map(([, name = '']) => name)
    .filter((name) => !tests.includes(name));
  // An example, or a name or value that the tests use, is part of what is wanted.
  const isSpecification = (sentence: string) =>
    sentence.endsWith(':') ||
    [...sentence.matchAll(/[`'"]([^`'"]{2,})[`'"]|(\w*(?:[a-z][A-Z]|_)\w+)/g)].some(
      ([, quoted, name]) => tests.includes(quoted ?? name ?? ''),
    );
  let hasDescription = false;

  return (paragraph: string): string => {
    const kept: string[] = [];
    const sentences = paragraph
      .replace(/\s*\n\s*/g, ' ')
      .split(/(?<=[.!?])(?<!\b(?:e\.g|i\.e)\.) +/);
    for (const sentence of sentences.map(withoutReferences)) {
      const isHow = HOW_SENTENCE.test(sentence) || (hasDescription && IMPERATIVE.test(sentence));
      // The rest of the paragraph goes on about the same.
      if (isHow && !isSpecification(sentence)) break;
      const text = sentence.replace(HOW_CLAUSE, '.');
      const isAboutTests = ABOUT_TESTS.test(text) || NAME_OF_TEST.test(text);
      const namesPrivate = text.split(/\W+/).some((word) => privateNames.includes(word));
      if (isAboutTests || namesPrivate || quotesFix(text) || !saysEnough(text, 1)) continue;
      kept.push(text);
      hasDescription ||= !IMPERATIVE.test(text);
    }
    return kept.join(' ');
  };
}

function cleanBody(body: string, source: PromptSource): string[] {
  const quotesFix = quoteFinder(source);
  const cleanProse = proseCleaner(source, quotesFix);
  const blocks = body
    .replace(/<!--.*?-->|^```(diff|patch|suggestion)\n.*?^```/gms, '')
    .replace(/^#+ *(solution|fix|how|implementation|changes|test\w*)\b.*(\n(?!#+ ).*)*/gim, '')
    .replace(DIFF, '')
    .split('\n')
    .filter((line) => !TRAILER.test(line))
    .join('\n')
    .split(/(^```.*?^```)/ms)
    .flatMap((part) => (part.startsWith('```') ? part : part.split(/\n\s*\n|\n(?= *[-*] )/)));
  return blocks.flatMap((block) => {
    const text = block.replace(/^\n+|\s+$/g, '');
    if (/^(```| {2,}(?![-*] | )|\t|>>> )/.test(text)) return quotesFix(text) ? [] : text;
    const [bullet = ''] = /^ *[-*] /.exec(text) ?? [];
    // A squashed commit's subject is a bullet. Its "fix:" is a label, and tells nothing of how.
    const prose = cleanProse(bullet ? text.slice(bullet.length).replace(/^fix: /, '') : text);
    return saysEnough(prose, 2) ? (bullet ? `- ${prose}` : prose) : [];
  });
}

function cleanMessage(message: string, source: PromptSource): string[] {
  const quotesFix = quoteFinder(source);
  const [first = '', ...rest] = message.trim().split('\n');
  const subject = withoutReferences(first.replace(/^\* /, '')).replace(HOW_CLAUSE, '');
  // The subject is often all that there is, so it loses only the part that quotes the fix.
  const [kept = ''] = quotesFix(subject)
    ? subject.split(/[:;,] | (?:with|using|via|-) /)
    : [subject];
  const isUseful = saysEnough(kept, 1) && !quotesFix(kept);
  return [...(isUseful ? [kept] : []), ...cleanBody(rest.join('\n'), source)];
}

function saysEnough(text: string, minWords: number): boolean {
  const words = text.toLowerCase().match(/[\p{sc=Han}]|[\p{L}\p{N}_]+/gu) ?? [];
  // "Add median" names all that is wanted, and "Fix median" does not.
  const needed = /^(add|implement|support)$/.test(words[0] ?? '') ? 2 : minWords;
  return words.length >= needed && words.some((word) => !VAGUE.has(word));
}

/** What the messages say is wanted, or null if they say too little. */
export function describeChange(source: PromptSource): string | null {
  const message = source.message.trim();
  if (/^Revert "/.test(message)) return null;
  // Forges put a pull request's title below their own subject, or else after its number.
  const own = MERGE_SUBJECT.test(message) ? message.replace(/^Merged PR \d+: |^.*/, '') : message;
  const title = cleanMessage(own, source);
  const merged = source.merged
    .filter((each) => !ABOUT_TESTS.test(each) && !each.startsWith('fixup!'))
    .map((each) => cleanMessage(each, source))
    .filter(({ length }) => length > 0);
  // A pull request's later commits mostly answer its review.
  const used = saysEnough(title.join(' '), MIN_WORDS) ? merged.slice(0, 1) : merged;
  const text = unique([...title, ...used.flat()]).join('\n\n');
  return saysEnough(text, MIN_WORDS) ? text : null;
}

export const promptFor = (description: string) => `${INSTRUCTION}\n\n${description}\n`;
