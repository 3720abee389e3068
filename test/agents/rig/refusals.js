// Made-up refusals, modelled on the vendors' public formats: [status, error, headers].
import { GOOGLE } from './protocols.js';

const anthropic = {
  plan: ({ resetsAt }) => [
    429,
    { type: 'rate_limit_error', message: 'This request would exceed your rate limit.' },
    {
      'retry-after': '3600',
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': String(resetsAt),
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    },
  ],
  login: () => [401, { type: 'authentication_error', message: 'invalid x-api-key' }],
  model: ({ model }) => [404, { type: 'not_found_error', message: `model: ${model}` }],
};

const openai = {
  plan: ({ resetsAt }) => [
    429,
    {
      type: 'usage_limit_reached',
      message: 'The usage limit has been reached',
      plan_type: 'plus',
      resets_at: resetsAt,
    },
    { 'retry-after': '3600' },
  ],
  login: () => [
    401,
    {
      type: 'invalid_request_error',
      code: 'invalid_api_key',
      message: 'Incorrect API key provided.',
    },
  ],
  model: ({ model }) => [
    404,
    {
      type: 'invalid_request_error',
      code: 'model_not_found',
      message: `The model \`${model}\` does not exist or you do not have access to it.`,
    },
  ],
};

const googleError = (code, status, message, details) => [code, { code, status, message, details }];

const google = {
  plan: () =>
    googleError(429, 'RESOURCE_EXHAUSTED', 'You exceeded your current quota.', [
      {
        '@type': 'type.googleapis.com/google.rpc.QuotaFailure',
        violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }],
      },
    ]),
  rate: () =>
    googleError(429, 'RESOURCE_EXHAUSTED', 'Resource exhausted.', [
      { '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '1s' },
    ]),
  login: () =>
    googleError(400, 'INVALID_ARGUMENT', 'API key not valid. Please pass a valid API key.'),
  model: ({ model }) =>
    googleError(404, 'NOT_FOUND', `models/${model} is not found for API version v1beta.`),
};

export function refusal(path, kind, model) {
  const isAnthropic = path === '/v1/messages';
  const resetsAt = Math.floor(Date.now() / 1000) + 3600;
  const vendor = isAnthropic ? anthropic : path === GOOGLE ? google : openai;
  const [status, error, headers] = vendor[kind]({ model, resetsAt });
  return { status, headers, body: isAnthropic ? { type: 'error', error } : { error } };
}
