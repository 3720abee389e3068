// The real agents as judges of a scripted agent's work.
import { describe, test } from 'vitest';
import { AGENTS, claude, LOGIN_KEY, PRICE } from './rig/agents.js';
import { bench } from './rig/bench.js';

const PRIVATE = 'Words that no judge may read.';
const VERDICT = { checks: [true, false].map((pass) => ({ pass, reason: 'Scripted.' })) };

describe.concurrent.for(AGENTS)('$kind', (agent) => {
  // The last test has claude judge in a sandbox, and opencode is slow to start.
  test.for(agent.kind === 'codex' ? [false, true] : [false])(
    'judges with a login, blind and without tools (sandbox: %s)',
    async (sandbox, context) => {
      const { expect } = context;
      const { model, path, write, plan, run, runs, json } = await bench(context, agent);
      write({ ...agent.login, [agent.rulesFile]: PRIVATE }, 'home');
      // The judge's folder is below this one.
      write(
        { 'CLAUDE.md': PRIVATE, 'AGENTS.md': PRIVATE, '.git/HEAD': 'ref: refs/heads/main' },
        'tmp',
      );
      write({ notes: PRIVATE });
      const judge = {
        kind: 'judge',
        agent: { kind: agent.kind, model: agent.model },
        auth: 'login',
        // An arm in a sandbox would get the whole of this folder, with its rules.
        env: { CODEX_HOME: path('home/.codex') },
        rubric: ['It is blue.', 'It is round.'],
      };
      plan({
        sandbox,
        agent: { kind: 'command', argv: ['sh', '-c', 'echo blue > colour; echo "See @$NOTES"'] },
        prices: { 'gpt-5.5': PRICE },
        grading: { retries: 0 },
        arms: {
          heron: {
            instructions: { text: PRIVATE },
            files: { 'CLAUDE.md': { text: PRIVATE }, 'AGENTS.md': { text: PRIVATE } },
            env: { NOTES: path('notes') },
          },
        },
        tasks: [{ id: 'task', prompt: 'Paint it.', graders: [judge] }],
      });

      if (!sandbox) {
        model.trouble = 'plan';
        expect((await run()).stderr).toContain(
          'no verdict: grader judge: it was refused for its quota',
        );
        expect(await runs()).toMatchObject([{ status: 'completed', pass: null }]);
        model.trouble = null;
      }
      model.answerTo = () => `\`\`\`json\n${JSON.stringify(VERDICT)}\n\`\`\``;
      await run();

      expect(await runs()).toMatchObject([{ pass: false, score: 0.5 }]);
      const served = model.requests.filter(({ usage }) => usage);
      expect(served).toMatchObject([{ key: LOGIN_KEY }]);
      expect(model.told('+blue')).toContain(served[0]);
      expect([...model.told(PRIVATE), ...model.told('heron')]).toEqual([]);
      // codex always offers these. Its read-only mode refuses a patch, and there is no tool to find.
      expect(served[0].tools.filter((name) => !/^(apply_patch|tool_search)$/.test(name))).toEqual(
        [],
      );
      const usd = Object.entries(PRICE).reduce(
        (sum, [part, price]) => sum + (served[0].usage[part] * price) / 1e6,
        0,
      );
      expect((await json('cost')).byPhase).toContainEqual(
        expect.objectContaining({ phase: 'grade', usd: expect.closeTo(usd, 5), complete: true }),
      );
    },
  );
});

test.concurrent(
  "a skill's evals run as converted, and only the judge gets the answers",
  async (context) => {
    const { expect } = context;
    const { model, write, read, replay } = await bench(context, claude);
    const evals = [{ id: 1, prompt: 'Count.', files: ['evals/files/pond'], assertions: [PRIVATE] }];
    write({
      'birds/SKILL.md': '---\nname: birds\ndescription: Counts herons.\n---\nCount them.',
      'birds/evals/evals.json': { skill_name: 'birds', evals },
      'birds/evals/files/pond': 'Three in the pond.',
    });
    await replay(['init', 'e', '--from', 'birds', '--seeds', '1', '--model', claude.model]);
    expect(read('e/sweep.yaml')).toMatch(/^sandbox: true/m);
    model.calls = [claude.shell('find . -type f | xargs cat')];
    const isJudge = ({ strings }) => strings.some((text) => text.startsWith('You are judging'));
    model.answerTo = (request) => (isJudge(request) ? '{"checks": [{"pass": true}]}' : undefined);
    await replay(['run', 'e/sweep.yaml', '--ledger', 'l.jsonl']);

    const { arms } = JSON.parse((await replay(['l.jsonl', '--format', 'json'])).stdout);
    expect(arms.map(({ passed }) => passed)).toEqual([1, 1]);
    expect(model.told('Three in the pond.')).toHaveLength(2);
    expect(model.told('Count them.')).toHaveLength(1);
    expect(new Set(model.told(PRIVATE).map(isJudge))).toEqual(new Set([true]));
    expect(model.told('herons').filter(isJudge)).toEqual([]);
  },
);
