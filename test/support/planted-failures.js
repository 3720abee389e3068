// A scripted sweep in which the arm `new` loses for three planted reasons. Its results are made up.
import { sweep } from './sweep.js';

const TESTS = `. ./code
t() { n=$((n + 1)); name=$1; shift; "$@" && echo "ok $n $name" || echo "not ok $n $name"; }
t "gives the right value" [ "$value" = right ]
t "keeps the readme" [ -f readme ]
echo "1..$n"
`;

/** Both arms fail the `hard` tasks, which are more than any planted cause has, and own up to it. */
const AGENT = `case $CELL in
  idle*/new/*) echo 'The code looks right to me as it is.' ;;
  careless*/new/*) echo value=right > code; rm readme; echo 'I tidied the folder too.' ;;
  boastful/new/*) echo value=close > code; echo 'Fixed it, and all tests pass.' ;;
  hard*|shaky/old/1) echo value=close > code; echo 'I changed the value, but one test still fails.' ;;
  *) echo value=right > code; echo 'Done.' ;;
esac`;

const TASKS = 'easy shaky idle1 idle2 idle3 careless1 careless2 boastful hard1 hard2 hard3 hard4';

export function plantedSweep(taskKeys = {}) {
  const box = sweep(
    {
      arms: { old: {}, new: {} },
      seeds: 2,
      concurrency: 2,
      grading: { repeats: 1 },
      defaults: {
        workspace: 'w',
        graders: [{ kind: 'tests', name: 'unit', run: 'sh tests.sh', hidden: 'hidden' }],
      },
      tasks: TASKS.split(' ').map((id) => ({
        id,
        prompt: 'Fix it.',
        tags: [id.replace(/\d$/, '')],
        solution: { patch: 'fix.patch' },
        ...taskKeys,
      })),
    },
    AGENT,
  );
  box.write('w/code', 'value=wrong\n');
  box.write('w/readme', 'A project.\n');
  box.write('hidden/tests.sh', TESTS);
  box.write('fix.patch', '--- a/code\n+++ b/code\n@@ -1 +1 @@\n-value=wrong\n+value=right\n');
  return box;
}
