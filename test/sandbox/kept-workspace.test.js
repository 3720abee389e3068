import { it } from 'vitest';
import { expectStoredOnResume } from '../support/killed-storing.js';
import { sandboxed } from './support.js';

it('stores the overlay of a run whose runner was killed while storing it', () => {
  expectStoredOnResume(sandboxed);
});
