// A scripted model on loopback. All that it says, and every token count, is made up.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import { GOOGLE, PROTOCOLS } from './protocols.js';
import { refusal } from './refusals.js';

export const ANSWER = 'The scripted answer.';
const PREFLIGHT = 'Reply with the single word ok';
const JSON_TYPE = { 'content-type': 'application/json' };

/** Different for every request, so that one which is missed or counted twice shows. */
const usageOf = (count, path) => ({
  input: 1009 + count,
  cacheRead: 20011 + 3 * count,
  // Those protocols have no field for it.
  cacheWrite: ['/v1/chat/completions', GOOGLE].includes(path) ? 0 : 3001 + 5 * count,
  output: 264 + 7 * count,
  reasoning: 53 + count,
});

function stringsIn(value) {
  if (typeof value === 'string') return [value];
  return Object.values(value ?? {}).flatMap(stringsIn);
}

/**
 * Each run makes the tool `calls` in turn, and then gets the answer. Set `trouble` to `hang`, or to
 * a kind of refusal, to have every request meet it. `answerTo` may give a request another answer.
 * `vary` may give it another `call` or `usage`, `headers`, or a `status` and `error` in its place.
 * Its `editEvent` changes each event of the reply.
 */
export async function startModel() {
  const model = { calls: [], trouble: null, requests: [], answerTo: () => undefined };
  model.vary = () => undefined;

  async function serve(request, response) {
    const modelInPath = /\/models\/([^:]+):/.exec(request.url)?.[1];
    const path = request.url.split('?')[0].replace(`/${modelInPath}:`, ':');
    const raw = await textOf(request);
    if (request.method !== 'POST' || !PROTOCOLS[path]) return response.writeHead(404).end();
    const body = { model: modelInPath, ...JSON.parse(raw) };
    const seen = {
      model: body.model,
      key:
        request.headers['x-api-key'] ??
        request.headers['x-goog-api-key'] ??
        request.headers.authorization?.replace('Bearer ', ''),
      strings: stringsIn(body),
      tools: (body.tools ?? [])
        .flatMap((tool) => tool.functionDeclarations ?? tool)
        .map((tool) => tool.name ?? tool.function?.name ?? tool.type),
      isPreflight: raw.includes(PREFLIGHT),
    };
    const id = model.requests.push(seen);
    if (model.trouble === 'hang') return;
    if (model.trouble) {
      const { status, headers, body: error } = refusal(path, model.trouble, body.model);
      return response.writeHead(status, { ...JSON_TYPE, ...headers }).end(JSON.stringify(error));
    }

    const varied = (await model.vary(seen, id)) ?? {};
    if (varied.error) {
      const reply = JSON.stringify({ type: 'error', error: varied.error });
      return response.writeHead(varied.status, { ...JSON_TYPE, ...varied.headers }).end(reply);
    }

    // The request holds the calls made so far, so one script serves any number of runs.
    const step = new Set(raw.match(/call_step\d+/g)).size;
    const next = 'call' in varied ? varied.call : seen.isPreflight ? undefined : model.calls[step];
    const call = next && { id: `call_step${step}`, ...next };
    seen.usage = { ...usageOf(id, path), ...varied.usage };
    const events = PROTOCOLS[path]({
      id,
      model: body.model,
      text: model.answerTo(seen) ?? ANSWER,
      call,
      usage: seen.usage,
    });
    response.writeHead(200, { 'content-type': 'text/event-stream', ...varied.headers });
    for (const event of events) {
      varied.editEvent?.(event);
      response.write(
        `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`,
      );
    }
    response.end(path === '/v1/chat/completions' ? 'data: [DONE]\n\n' : '');
  }

  // An agent that is killed may leave a request half sent.
  const server = createServer((request, response) =>
    serve(request, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The requests that hold this text. */
    told: (text) =>
      model.requests.filter(({ strings }) => strings.some((each) => each.includes(text))),
    /** The sum of the tokens that it has served. */
    served() {
      const usages = model.requests.flatMap(({ usage }) => usage ?? []);
      const total = (part) => usages.reduce((sum, usage) => sum + usage[part], 0);
      return Object.fromEntries(Object.keys(usageOf(0)).map((part) => [part, total(part)]));
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  });
}
