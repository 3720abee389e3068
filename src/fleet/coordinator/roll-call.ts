import { setTimeout } from 'node:timers/promises';
import { callNats, ignoreNatsFailure, type NatsLink } from '../nats-link.js';
import { natsNames } from '../protocol.js';

const ROLL_CALL_MS = 500;

/** The names of the queue's workers that answer within half a second, busy ones too. */
export async function callRoll({ nats }: NatsLink, queue: string): Promise<string[]> {
  const names: string[] = [];
  const asking = callNats(async () => {
    const subject = natsNames.rollCall(queue);
    const replies = await nats.requestMany(subject, '', { maxWait: ROLL_CALL_MS });
    for await (const reply of replies) names.push(reply.string());
  });
  // With no worker the request fails at once, and a caller that asks again must not spin.
  await Promise.all([asking.catch(ignoreNatsFailure), setTimeout(ROLL_CALL_MS)]);
  return names;
}
