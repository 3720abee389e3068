import { expect, it } from 'vitest';
import { classifyFailure } from '../../../../projections/agents/failure.js';

const kindOf = ({ status, cause }) => cause ?? status;

it.each([
  ['quota', 'You hit your spend cap set in your workspace. Increase your spend cap to continue.'],
  ['quota', 'To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/plus.'],
  ['login', 'Your access token could not be refreshed because your refresh token has expired.'],
  ['login', 'OAuth token has been revoked'],
  ['login', 'Could not load credentials from any providers'],
  ['login', 'API Error', null, 'cloud_credential_error'],
  ['login', 'OpenAI API key is missing.', null, 'ProviderAuthError'],
  ['login', 'Your credentials need a quota project, which is not set by default.', 403],
  ['login', 'Your refresh token has already been used. Please try signing in again.'],
  ['login', 'The security token included in the request is expired', 403],
  ['login', 'API key expired. Please renew the API key.', 400],
  ['login', 'Your API key was reported as leaked.', 403],
  ['quota', 'Billing hard limit has been reached', 400],
  ['quota', 'Budget has been exceeded! Current cost: 10.1, Max budget: 10', 400],
  ['quota', 'Key limit exceeded (total limit)', 403],
  ['error', 'EDQUOT: disk quota exceeded'],
])('%s: %s', (kind, ...failure) => {
  expect(kindOf(classifyFailure(...failure))).toBe(kind);
});

it.each([
  ['quota', 'Insufficient balance. Manage your billing here.', 401],
  ['quota', 'unexpected status 401 Unauthorized: Insufficient balance'],
  ['quota', 'Please run /login · API Error: 403 Usage limit reached', 403, 'authentication_failed'],
  ['login', 'Invalid API key', 429, 'rate_limit'],
  ['login', 'Incorrect API key provided', 402],
  ['model', 'Model glm-9 is not supported', 401],
  ['model', 'The model `x` does not exist', 429],
  ['error', 'This model’s maximum context length is 100000 tokens', 429],
  ['error', 'The engine is currently overloaded, please try again later', 429],
])('the words outrank the status code: %s for %s', (kind, ...failure) => {
  expect(kindOf(classifyFailure(...failure))).toBe(kind);
});

it.each([
  ['quota', 'No.', 429],
  ['quota', 'No.', 402],
  ['quota', 'unexpected status 402 Payment Required'],
  ['quota', 'exceeded retry limit, last status: 429 Too Many Requests'],
  ['login', 'No.', 401],
  ['error', 'No.', 500],
])('the status code decides where the words say nothing: %s for %s', (kind, ...failure) => {
  expect(kindOf(classifyFailure(...failure))).toBe(kind);
});
