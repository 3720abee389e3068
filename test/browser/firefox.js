// Drives the system's Firefox over WebDriver BiDi. Playwright needs its own patched build.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import WebSocket from 'ws';
import { onPath } from '../bench/measure.js';
import { tempFolder } from '../support/folder.js';
import { PATH, until } from '../support/sweep.js';

/** Firefox calls its maker's services, so all but loopback goes to a proxy that hangs up. */
async function offlinePreferences() {
  const proxy = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => proxy.close());
  const { address, port } = proxy.address();
  return Object.entries({
    'network.proxy.type': 1,
    'network.proxy.http': address,
    'network.proxy.http_port': port,
    'network.proxy.ssl': address,
    'network.proxy.ssl_port': port,
    'network.proxy.allow_bypass': false,
    'network.proxy.failover_direct': false,
    'network.dns.disabled': true,
    'network.trr.mode': 5,
  }).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`);
}

/** Starts Firefox with a throwaway profile, and gives the URL at which it takes commands. */
async function startFirefox() {
  const program = process.env.FIREFOX ?? onPath('firefox-esr') ?? onPath('firefox');
  if (!program) throw new Error('Install firefox-esr, or set FIREFOX to its path.');
  const home = tempFolder();
  home.write('profile/user.js', (await offlinePreferences()).join(''));
  const args = ['--headless', '--remote-debugging-port=0', '--profile', home.path('profile')];
  const child = spawn(program, args, {
    env: { PATH, HOME: home.cwd },
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
  });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    process.kill(-child.pid, 'SIGKILL');
    await closed;
  });
  let said = '';
  child.stderr.on('data', (chunk) => (said += chunk));
  const url = () => /BiDi listening on (ws:\S+)\n/.exec(said)?.[1];
  await until(url, 90);
  return `${url()}/session`;
}

/**
 * Runs in the page. For some frames after it is drawn, the page still sizes its charts and scrolls to
 * what the link is about, and a click would then miss.
 */
async function scrollAndSettle(element) {
  const topOf = () => element.getBoundingClientRect().top;
  for (let stillFrames = 0; stillFrames < 15;) {
    element.scrollIntoView({ block: 'center' });
    const top = topOf();
    await new Promise((resolve) => globalThis.requestAnimationFrame(resolve));
    stillFrames = topOf() === top ? stillFrames + 1 : 0;
  }
}

/** Gives one tab of a new Firefox, which ends with the test. */
export async function openFirefox() {
  const socket = new WebSocket(await startFirefox());
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  const [replies, errors] = [[], []];
  socket.on('message', (json) => {
    const message = JSON.parse(json);
    if (message.type !== 'event') replies[message.id](message);
    else if (message.params.level === 'error') errors.push(message.params.text);
  });
  async function send(method, params) {
    const reply = await new Promise((resolve) => {
      socket.send(JSON.stringify({ id: replies.push(resolve) - 1, method, params }));
    });
    if (reply.type === 'error') throw new Error(`${method}: ${reply.message}`);
    return reply.result;
  }

  await send('session.new', { capabilities: {} });
  const { context } = await send('browsingContext.create', { type: 'tab' });
  await send('session.subscribe', { events: ['log.entryAdded'], contexts: [context] });
  async function evaluate(expression) {
    const params = { expression, target: { context }, awaitPromise: true };
    const { result, exceptionDetails } = await send('script.evaluate', params);
    if (exceptionDetails) throw new Error(exceptionDetails.text);
    return result;
  }
  const find = (selector) => `document.querySelector(${JSON.stringify(selector)})`;
  return {
    errors,
    goto: (url) => send('browsingContext.navigate', { context, url, wait: 'complete' }),
    reload: () => send('browsingContext.reload', { context, wait: 'complete' }),
    goBack: () => evaluate('history.back()'),
    /** Undefined if there is no such element. */
    textOf: async (selector) => (await evaluate(`${find(selector)}?.textContent`)).value,
    async click(selector) {
      await evaluate(`(${scrollAndSettle})(${find(selector)})`);
      const origin = { type: 'element', element: await evaluate(find(selector)) };
      const actions = [
        { type: 'pointerMove', x: 0, y: 0, origin },
        { type: 'pointerDown', button: 0 },
        { type: 'pointerUp', button: 0 },
      ];
      await send('input.performActions', {
        context,
        actions: [{ type: 'pointer', id: 'mouse', actions }],
      });
    },
  };
}
