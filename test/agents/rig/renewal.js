// Expired logins, and a server on loopback that renews each once, as a provider that rotates does.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { TLSSocket } from 'node:tls';
import { claude, codex } from './agents.js';

export const RENEWED = { access: 'renewed-access', refresh: 'renewed-refresh' };
const OLD_REFRESH = 'refresh-that-works-once';

/** claude's token address is fixed, so the server is also a proxy that answers for any host. */
async function startServer({ onTestFinished }, { path, read }, delayMs) {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=made-up';
  const names = ['-addext', 'subjectAltName=DNS:platform.claude.com'];
  const files = ['-keyout', path('key.pem'), '-out', path('cert.pem')];
  execFileSync('openssl', [...request.split(' '), ...names, ...files], { stdio: 'ignore' });
  let isUsed = false;
  const server = createServer(async (request, response) => {
    const isValid = (await text(request).catch(() => '')).includes(OLD_REFRESH) && !isUsed;
    if (!isValid) return response.writeHead(400).end('{"error":"invalid_grant"}');
    isUsed = true;
    await sleep(delayMs);
    const tokens = { access_token: RENEWED.access, refresh_token: RENEWED.refresh };
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ ...tokens, expires_in: 36_000, scope: 'user:inference' }));
  });
  const keys = { isServer: true, key: read('key.pem'), cert: read('cert.pem') };
  server.on('connect', (_, socket) => {
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    server.emit('connection', new TLSSocket(socket, keys));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** opencode leaves renewing to a provider's plugin, which has opencode store the new login. */
const opencodePlugin = (url) => `export const plugin = async ({ client }) => ({
  auth: { provider: 'scripted', methods: [], loader: async (getLogin) => ({
    apiKey: '',
    async fetch(address, options) {
      if ((await getLogin()).expires < Date.now()) {
        const reply = await fetch('${url}', { method: 'POST', body: (await getLogin()).refresh });
        const { access_token: access, refresh_token: refresh } = await reply.json();
        const body = { type: 'oauth', access, refresh, expires: Date.now() + 36e6 };
        await client.auth.set({ path: { id: 'scripted' }, body });
      }
      const headers = new Headers(options.headers);
      headers.set('authorization', 'Bearer ' + (await getLogin()).access);
      return fetch(address, { ...options, headers });
    },
  }) },
});`;

/** Writes an expired login. Returns its file, and the keys that an arm needs to renew it. */
export async function expireLogin(context, rig, agent, delayMs = 0) {
  const url = await startServer(context, rig, delayMs);
  const [[file, login]] = Object.entries(structuredClone(agent.login));
  let arm;
  if (agent === claude) {
    Object.assign(login.claudeAiOauth, { expiresAt: 1, refreshToken: OLD_REFRESH });
    const certificates = rig.path('cert.pem');
    arm = { env: { HTTPS_PROXY: url, NO_PROXY: '127.0.0.1', NODE_EXTRA_CA_CERTS: certificates } };
  } else if (agent === codex) {
    const claims = Buffer.from('{"exp":1}').toString('base64url');
    Object.assign(login.tokens, { access_token: `e30.${claims}.none`, refresh_token: OLD_REFRESH });
    arm = { env: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: url } };
  } else {
    login.scripted = { type: 'oauth', access: 'expired', refresh: OLD_REFRESH, expires: 1 };
    rig.write({ 'renew.js': opencodePlugin(url) });
    arm = { plugins: ['renew.js'] };
  }
  rig.write({ [file]: login }, 'home');
  return { file: `home/${file}`, arm };
}
