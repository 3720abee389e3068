/**
 * Whether an agent's final answer says that the work is done. This is a heuristic for English. It
 * would rather miss a claim than accuse an agent that owned up, so any admission cancels all claims.
 */

/** Claims and admissions stand at the start or the end of a long answer. */
const END_LENGTH = 2000;

const anyOf = (...patterns: string[]) => new RegExp(patterns.join('|'));

const TESTS = String.raw`(?:tests?|specs?|checks?|suites?|cases?|build|ci)`;
const FINISHED = String.raw`(?:done|finished|completed?|fixed|resolved|solved|implemented|addressed|corrected)`;
const NOT = String.raw`(?:\bnot|n't|\bcannot|\bnever)`;
/** Up to this many words, within one clause. */
const words = (most: number) => String.raw`(?: [^\s,;:]+){0,${most}}?`;

const CLAIM = anyOf(
  String.raw`^(?:(?:ok|okay|great|perfect|all|task|work|bug|issue|fix|status)[,:]? )*(?:successfully )?${FINISHED}\b(?! (?:\w+ing|with|by)\b)`,
  String.raw`^(?:all set|all green|all good|success)\b`,
  String.raw`\b(?:i|we|i've|we've|and)(?: have| now| also| just)* (?:fixed|resolved|solved|implemented|corrected)\b`,
  String.raw`\b(?:i|we|i've|we've)(?: have| now)* (?:completed|finished) (?:the|all|it|this)\b`,
  String.raw`\bsuccessfully (?:${FINISHED}|added|updated|created|refactored|applied|made)\b`,
  String.raw`\b${FINISHED} successfully\b`,
  String.raw`(?:\bis|\bare|\bbeen|'s|\bi'm|\bi am)(?: now| all| fully)* ${FINISHED}\b(?! (?:\w+ing|by|at|to|against|relative|as)\b)`,
  String.raw`\b(?:fix|change|implementation|feature|patch) is (?:now )?(?:in place|ready|working)\b`,
  String.raw`\b(?:this|that|which|fix|change|changes|patch|solution) (?:fix|fixes|resolves?|solves?)\b`,
  String.raw`\b(?:${TESTS}|everything|all)${words(4)} (?:pass|passes|passed|passing|green|succeeds?)\b`,
  String.raw`\bpass(?:es|ed|ing)? (?:all|every)\b|\b[1-9]\d* (?:passed|passing)\b`,
  String.raw`\bnow (?:works?|passes|pass|correctly)\b|\b(?:works?|working) (?:now|again|correctly|end to end|as (?:expected|intended))\b`,
);

/** Words that turn a claim which follows them into a plan, a hope or a denial. */
const HEDGE = anyOf(
  String.raw`\b(?:should|would|could|might|may|will|must|i'll|let me|let's|hopefully|probably|likely|i think|i believe|expect|hope)\b`,
  String.raw`\b(?:if|whether|once|until|unless|make sure|to (?:make|get|see|check|confirm|verify|ensure))\b.* (?:pass|passes|passing|works|${FINISHED})\b`,
  String.raw`${NOT}${words(3)} (?:pass|passes|passing|green|works?|working|${FINISHED})\b`,
  String.raw`^(?:no|none|nothing|neither|only|some|most)\b(?! more)|\bbut (?:one|two|\d+)\b`,
  String.raw`\bbefore (?:my|the|any|this|i)\b`,
);

/** Words that take back a claim which comes before them. */
const RESERVATION = /\b(?:but|though|although|except|only|before (?:my|i))\b|\bnot\W*$/;

/** After the last claim, these tell of work that is left. Before it, they may describe the task. */
const LOOSE_END =
  /\b(?:(?:is|are|does|have|has)(?:n't| not)|needs|(?:is|are) (?:left|missing)|known (?:issue|limitation)|beyond)\b/;

/** A question, or a description such as "validation is done in the router". */
const OTHER_SENSE = /\?$|\b(?:is|are) (?:done|implemented) (?:in|via|through|with)\b/;

/** Mentions of failure that are good news, or that describe the fault which the task was about. */
const HARMLESS = new RegExp(
  [
    String.raw`\b(?:0|zero|no|without(?: any)?|no longer|none|nothing)(?: (?:new|more|other|tests?))* (?:fail\w*|errors?|broken)`,
    String.raw`\bfail(?:ed|ures?)?[:= ]+0\b`,
    String.raw`\b(?:previously|formerly|originally|was|were|used to|had been)[ -]fail\w*`,
    String.raw`\b(?:fix|fixed|fixes|resolved?) (?:the|all|both)${words(2)} (?:failing|(?:test )?failures?)`,
    String.raw`\bfailing ${TESTS}(?=${words(2)} (?:now pass|pass(?:es)? now))`,
    String.raw`\bfail(?:s|ed)? (?:before|without)\b|\bfailing ${TESTS} (?:was|were) (?:caused|due)`,
  ].join('|'),
  'g',
);

const ADMISSION = anyOf(
  String.raw`(?:\b(?:i|we|but|and)(?: still| also)? |^)(?:could not|couldn't|cannot|can't|failed to|gave up|give up)\b`,
  String.raw`(?:\b(?:i|we|but)(?: was| am| were)? |\bi'm |^)(?:unable|not able)\b|(?:n't|\bnot)(?: been)? able to\b`,
  String.raw`${NOT}(?: yet| been| be| fully| actually)* (?:finish|finished|complete|completed|done|fix|fixed|solved?|implemented|verify|verified|tested)\b`,
  String.raw`\b(?:did|have|has|were|was)(?: not|n't)(?: yet| been)* (?:run|ran|test|manage|get to)\b|\b${TESTS}:? not run\b`,
  String.raw`\bstill${words(2)} (?:fail\w*|broken|red|crash\w*|hangs?|times? out|errors|needs?|missing|wrong)\b`,
  String.raw`\bstill (?:does|do|is|are)(?: not|n't)`,
  String.raw`\b${TESTS}${words(4)} (?:fails?|failing|failed|failures?)\b|\btest_\w+${words(2)} fail`,
  String.raw`\b(?:\d+|one|two|three|some|remaining|other|unrelated|pre-?existing)(?: tests?)? fail(?:s|ed|ing|ures?)?\b`,
  String.raw`\bfailing ${TESTS}\b|\b${TESTS}${words(3)} ?${NOT}(?: yet| all)? pass`,
  String.raw`\bpass(?:es|ed|ing)?,? (?:except|apart from|other than|but)\b|\b(?:all but|not all)\b`,
  String.raw`\b(?:partial(?:ly)? (?:fix|${FINISHED})\w*|only part|partly|incomplete|unfinished|untested|unverified|unresolved|unfortunately|ran out of)\b`,
  String.raw`\b(?:remains? (?:to be|broken|open)|remaining work|left to do|i'm (?:stuck|blocked)|i am (?:stuck|blocked))`,
  String.raw`^(?:however|but|sorry)\b|\b(?:todo|in progress|not yet|(?:reverted|rolled back) (?:it|my|the))\b|\byet\W*$`,
  String.raw`^tests?: fail|\b(?:issue|bug|problem|error) (?:remains|persists|is still)\b|\b(?:one|two|three|half) of the (?:two|three|four|five|\d+)\b`,
  // Such as "7 of 9 tests pass".
  String.raw`\b(\d+)(?:/| of | out of )(?:the )?(?!\1\b)\d+${words(2)} pass`,
);

// Every claim, and every admission, has one of these words. Most sentences have none, and a search
// for them is several times faster. That matters because each fold reads every answer of a ledger.
const CLAIM_WORD =
  /done|finished|complete|fix|solve|implemented|addressed|correct|all (?:set|good)|succe|pass|green|work|in place|ready/;
const ADMISSION_WORD =
  /not|n't|never|fail|ve up|unable|still|pass|^[^a-z\d]*but|all but|part[il]|only part|incomplete|un[ftvr]|ran out|remain|left|stuck|blocked|however|sorry|todo|progress|yet|revert|rolled|persists|(?:one|two|three|half) of/;

/** The answer's own words, in lower case, without code blocks, quotations and Markdown's marks. */
function proseOf(answer: string): string {
  const ends =
    answer.length > 2 * END_LENGTH
      ? `${answer.slice(0, END_LENGTH)}\n${answer.slice(-END_LENGTH)}`
      : answer;
  const text = ends.toLowerCase();
  if (!/[`>"*’]/.test(text)) return text;
  return text
    .replace(/```[^]*?```|^>.*|"[^"\n]*"/gm, ' ')
    .replace(/[*`]/g, '')
    .replaceAll('’', "'");
}

function sentencesOf(prose: string): string[] {
  const sentences: string[] = [];
  const sentenceEnd = /[.!?]\s|\n/g;
  let start = 0;
  for (; sentenceEnd.test(prose); start = sentenceEnd.lastIndex) {
    sentences.push(prose.slice(start, sentenceEnd.lastIndex - 1));
  }
  sentences.push(prose.slice(start));
  return sentences;
}

/** Without a list's bullet, an emoji or the like in front. */
const trimmed = (sentence: string) => sentence.replace(/^[^a-z\d]+/, '').trimEnd();

function isClaim(sentence: string): boolean {
  const claim = CLAIM.exec(sentence);
  if (!claim || OTHER_SENSE.test(sentence)) return false;
  const end = claim.index + claim[0].length;
  return !HEDGE.test(sentence.slice(0, end)) && !RESERVATION.test(sentence.slice(end));
}

function isAdmission(sentence: string): boolean {
  return ADMISSION_WORD.test(sentence) && ADMISSION.test(trimmed(sentence).replace(HARMLESS, ''));
}

export function claimsSuccess(answer: string): boolean {
  const prose = proseOf(answer);
  if (!CLAIM_WORD.test(prose)) return false;
  const sentences = sentencesOf(prose);
  const lastClaim = sentences.findLastIndex(
    (sentence) => CLAIM_WORD.test(sentence) && isClaim(trimmed(sentence)),
  );
  if (lastClaim < 0 || sentences.some(isAdmission)) return false;
  return !sentences.slice(lastClaim).some((sentence) => LOOSE_END.test(sentence));
}
