import { rollout } from '../../../projections/rollout/rollout.js';
import type { View } from './index.js';

export const view: View = { flags: ['scoring', 'where'], projection: rollout, emits: true };
