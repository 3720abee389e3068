// One scripted reply as the events of each vendor's streaming protocol.
// A reply has `text` or a `call`. The parts of its `usage` do not overlap, but for `reasoning`,
// which is a part of `output`.

const contextOf = ({ input, cacheRead, cacheWrite }) => input + cacheRead + cacheWrite;

function messages({ id, model, text, call, usage }) {
  const context = {
    input_tokens: usage.input,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
  };
  const [content_block, delta] = call
    ? [
        { type: 'tool_use', id: call.id, name: call.name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(call.args) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text },
      ];
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [] };
  return [
    { type: 'message_start', message: { ...message, usage: { ...context, output_tokens: 2 } } },
    { type: 'content_block_start', index: 0, content_block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    {
      type: 'message_delta',
      delta: { stop_reason: call ? 'tool_use' : 'end_turn', stop_sequence: null },
      usage: {
        ...context,
        output_tokens: usage.output,
        output_tokens_details: { thinking_tokens: usage.reasoning },
      },
    },
    { type: 'message_stop' },
  ];
}

function responseItem({ id, text, call }) {
  const item = { id: `item_${id}`, status: 'completed' };
  if (!call) {
    const content = [{ type: 'output_text', text, annotations: [] }];
    return { ...item, type: 'message', role: 'assistant', content };
  }
  const named = { ...item, call_id: call.id, name: call.name, namespace: call.namespace };
  return call.input
    ? { ...named, type: 'custom_tool_call', input: call.input }
    : { ...named, type: 'function_call', arguments: JSON.stringify(call.args) };
}

function responses(reply) {
  const { id, model, usage } = reply;
  const response = { id: `resp_${id}`, object: 'response', created_at: 1700000000, model };
  const item = responseItem(reply);
  const totals = {
    input_tokens: contextOf(usage),
    input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
    output_tokens: usage.output,
    output_tokens_details: { reasoning_tokens: usage.reasoning },
    total_tokens: contextOf(usage) + usage.output,
  };
  return [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
    { type: 'response.output_item.added', output_index: 0, item },
    { type: 'response.output_item.done', output_index: 0, item },
    {
      type: 'response.completed',
      response: { ...response, status: 'completed', output: [item], usage: totals },
    },
  ];
}

function chat({ id, model, text, call, usage }) {
  const base = { id: `chat_${id}`, object: 'chat.completion.chunk', created: 1700000000, model };
  const chunk = (delta, finish_reason) => ({
    ...base,
    choices: [{ index: 0, delta, finish_reason }],
  });
  const called = call && { name: call.name, arguments: JSON.stringify(call.args) };
  const said = call
    ? { tool_calls: [{ index: 0, id: call.id, type: 'function', function: called }] }
    : { content: text };
  const totals = {
    prompt_tokens: contextOf(usage),
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
    completion_tokens: usage.output,
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
    total_tokens: contextOf(usage) + usage.output,
  };
  return [
    chunk({ role: 'assistant', ...said }, null),
    chunk({}, call ? 'tool_calls' : 'stop'),
    { ...base, choices: [], usage: totals },
  ];
}

function generateContent({ model, text, call, usage }) {
  const part = call
    ? { functionCall: { id: call.id, name: call.name, args: call.args } }
    : { text };
  const usageMetadata = {
    promptTokenCount: contextOf(usage),
    cachedContentTokenCount: usage.cacheRead,
    candidatesTokenCount: usage.output - usage.reasoning,
    thoughtsTokenCount: usage.reasoning,
    totalTokenCount: contextOf(usage) + usage.output,
  };
  const candidates = [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }];
  return [{ candidates, usageMetadata, modelVersion: model }];
}

/** Google's path, without the model that it names. */
export const GOOGLE = '/v1beta/models:streamGenerateContent';

export const PROTOCOLS = {
  [GOOGLE]: generateContent,
  '/v1/messages': messages,
  '/v1/responses': responses,
  '/v1/chat/completions': chat,
};
