// What the Gemini driver takes from a user's home into a throwaway one.
import { mkdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { gemini } from '../../../src/agents/gemini.js';
import { tempFolder } from '../../support/source.js';

it("keeps the provider's lines of .env, and the model and auth settings", () => {
  const { path, read, write } = tempFolder();
  write('user/.env', 'GEMINI_API_KEY=made-up\nOTHER_TOKEN=private\nGOOGLE_CLOUD_PROJECT=herons\n');
  write('user/.gemini/settings.json', '{ // A comment.\n "model": {"name": "m"}, "hooks": {} }');
  gemini.populateHome(path('run'), { HOME: path('user') });

  expect(read('run/.gemini/.env')).toBe('GEMINI_API_KEY=made-up\nGOOGLE_CLOUD_PROJECT=herons');
  const settings = JSON.parse(read('run/.gemini/settings.json'));
  expect(settings).toEqual({ model: { name: 'm' }, security: {} });
});

it('passes over a .env that is a folder', () => {
  const { path, exists } = tempFolder();
  mkdirSync(path('user/.env'), { recursive: true });
  gemini.populateHome(path('run'), { HOME: path('user') });
  expect(exists('run/.gemini/.env')).toBe(false);
});
