// A scripted agent that speaks ACP. The last word of its prompt says how it behaves. It logs what it
// is sent to $OUT/received, if there is such a folder.
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { OUT = '', PROTOCOL = '1', MODELS, NEEDS_LOGIN } = process.env;
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const update = (sessionUpdate, more) =>
  send({
    method: 'session/update',
    params: { sessionId: 's', update: { sessionUpdate, ...more } },
  });
const say = (text) => update('agent_message_chunk', { content: { type: 'text', text } });
const spend = (amount) =>
  update('usage_update', { used: 1, size: 9, cost: { amount, currency: 'USD' } });
const stayAlive = () => setInterval(() => {}, 1000);

const waiting = new Map();
const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
function ask(method, params) {
  send({ id: method, method, params: { sessionId: 's', ...params } });
  return next(method);
}

const BEHAVIOURS = {
  async works() {
    console.log('A banner that is no JSON.');
    const toolCall = { toolCallId: 'c', title: 'Write', kind: 'edit' };
    const options = ['reject_once', 'allow_always', 'allow_once'].map((kind) => ({
      ...{ kind, optionId: kind, name: kind },
    }));
    const { result } = await ask('session/request_permission', { toolCall, options });
    if (result.outcome.optionId === 'allow_once') writeFileSync('made', '');
    update('tool_call_update', { toolCallId: 'c', status: 'completed' });
    const { error } = await ask('fs/read_text_file', { path: import.meta.filename });
    spend(0.25);
    say(`done, and reading gave ${error.code}`);
  },
  crashes() {
    say('Half');
    process.stdout.write('{"jsonrpc":', () => process.exit(3));
    return next('never');
  },
  lingers() {
    stayAlive();
    say('done');
  },
  async overspends() {
    spend(2);
    await next('session/cancel');
    spend(2.5);
    return 'cancelled';
  },
  hangs() {
    stayAlive();
    update('tool_call', { toolCallId: 'c', title: 'Wait', status: 'in_progress' });
    writeFileSync(`${OUT}/pid`, String(process.pid));
    return next('never');
  },
};

const modelOptions = (currentValue) =>
  MODELS?.split(' ').includes(currentValue) && {
    configOptions: [
      { id: 'brain', name: 'Model', category: 'model', type: 'select', currentValue, options: [] },
    ],
  };

const METHODS = {
  initialize: () => ({
    protocolVersion: Number(PROTOCOL),
    agentInfo: { name: 'scripted', version: '1.2.3' },
  }),
  'session/new': () => !NEEDS_LOGIN && { sessionId: 's', ...modelOptions('small') },
  'session/set_config_option': ({ value }) => modelOptions(value),
  'session/prompt': async ({ prompt: [{ text }] }) => ({
    stopReason: (await BEHAVIOURS[text.split(/\s/).at(-1)]()) ?? 'end_turn',
    usage: { inputTokens: 100, outputTokens: 10, totalTokens: 110 },
  }),
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  if (existsSync(OUT)) appendFileSync(`${OUT}/received`, `${line}\n`);
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (!METHODS[method]) return waiting.get(method ?? id)?.(message);
  const result = await METHODS[method](params);
  const error = NEEDS_LOGIN
    ? { code: -32000, message: 'Sign up.' }
    : { code: -32602, message: 'No.' };
  send(result ? { id, result } : { id, error });
});
