/** Converts one Inspect sample into a run, without its verdict. */
import {
  addUsage,
  type RunEnding,
  type Turn,
  type Usage,
} from '../../../projections/agents/agent.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import { fields, list, text } from '../../../projections/agents/fields.js';
import { sumKnown } from '../../../projections/statistics/summary.js';
import { recordOf } from '../../record/result.js';
import { textOf } from '../base/content.js';
import type { ImportedRun } from '../base/importer.js';
import { shortDigest } from '../base/settings.js';
import { withTranscript } from '../base/transcript.js';
import type { Header, ModelUsage, Sample } from './log.js';

function tokensIn(usage: NonNullable<ModelUsage>[string]): Usage {
  const { input_tokens: input = null, output_tokens: output = null, total_tokens: total } = usage;
  const cacheRead = usage.input_tokens_cache_read ?? 0;
  const cacheWrite = usage.input_tokens_cache_write ?? 0;
  const reasoning = usage.reasoning_tokens ?? null;
  const parts = { input, cacheRead, cacheWrite, output, reasoning };
  if (input === null || output === null) return parts;
  // The total reveals whether the provider counted cache reads within input, or reasoning
  // separately from output.
  if (total === input + output && input >= cacheRead) return { ...parts, input: input - cacheRead };
  const isReasoningSeparate =
    reasoning && total === input + cacheRead + cacheWrite + output + reasoning;
  return isReasoningSeparate ? { ...parts, output: output + reasoning } : parts;
}

export function spendOf(usage: ModelUsage) {
  const models = Object.values(usage ?? {});
  const usd = sumKnown(models.map((model) => model.total_cost));
  const isPartial = usd !== null && models.some((model) => typeof model.total_cost !== 'number');
  return { usd, tokens: addUsage(models.map(tokensIn)), isPartial };
}

function endingOf({ error, limit, invalidation }: Sample): RunEnding {
  if (error) {
    const message = text(error) ?? text(fields(error).message) ?? '';
    // Only the exception's class is kept, since its text may hold secrets.
    const reason = /^\w*(?:Error|Exception)\b/.exec(message)?.[0] ?? 'the sample failed';
    if (reason === 'CancelledError') return { status: 'interrupted', reason };
    return { ...classifyFailure(message), reason };
  }
  if (invalidation) return { status: 'error', reason: 'the sample was invalidated' };
  if (!limit) return { status: 'completed', reason: null };
  const type = text(limit) ?? text(fields(limit).type) ?? 'custom';
  if (type === 'operator') return { status: 'interrupted', reason: 'the operator stopped it' };
  return { status: /^(time|working)$/.test(type) ? 'timeout' : 'capped', reason: `${type} limit` };
}

/**
 * Inspect stores a long text once in a sample's attachments, and refers to it as
 * `attachment://KEY`.
 */
function resolveAttachments(sample: Sample, messageText: string): string {
  if (!messageText.includes('attachment://')) return messageText;
  const attachments = fields(sample.attachments);
  return messageText.replace(
    /attachment:\/\/(\w+)/g,
    (ref, key: string) => text(attachments[key]) ?? ref,
  );
}

function turnsOf(sample: Sample): Turn[] {
  const messages = list(sample.messages).map(fields);
  const failed = new Set(messages.filter(({ error }) => error).map((each) => each.tool_call_id));
  return messages.flatMap(({ role, content, tool_calls, tool_call_id, error }): Turn | [] => {
    const messageText = resolveAttachments(sample, textOf(content));
    if (role === 'user') return { role, text: messageText };
    if (role === 'tool') {
      const callId = text(tool_call_id) ?? '';
      return { role, callId, text: messageText || (text(fields(error).message) ?? '') };
    }
    if (role !== 'assistant') return [];
    const thoughts = list(content)
      .map(fields)
      .flatMap(({ reasoning, redacted }) => (redacted ? [] : (text(reasoning) ?? [])));
    const calls = list(tool_calls)
      .map(fields)
      .map((call) => ({
        id: text(call.id) ?? '',
        name: text(call.function) ?? '',
        input: call.arguments,
        ...(failed.has(call.id) && { failed: true as const }),
      }));
    return {
      role,
      text: text(messageText),
      reasoning: text(resolveAttachments(sample, thoughts.join('\n'))),
      calls,
    };
  });
}

/**
 * `idPrefix` is shared by a log and its retries, because a retry repeats the samples that had
 * already finished.
 */
export function runOf(sample: Sample, { eval: spec }: Header, idPrefix: string): ImportedRun {
  const { input, target, choices, epoch, uuid } = sample;
  const prompt = resolveAttachments(
    sample,
    text(input) ??
      list(input)
        .map((message) => textOf(fields(message).content))
        .join('\n'),
  );
  const { usd, tokens, isPartial } = spendOf(sample.model_usage);
  const record = recordOf({
    task: `${spec.task}/${sample.id}`,
    arm: spec.model,
    seed: epoch - 1,
    tags: [`eval=${spec.task}`],
    model: spec.model,
    prompt: text(prompt),
    ...endingOf(sample),
    usd,
    tokens,
    wallSeconds: sample.total_time,
  });
  const slot = `${idPrefix}${shortDigest([String(sample.id), epoch])}`;
  const attempt = uuid ?? (sample.error ? shortDigest([spec.run_id, spec.created]) : 'kept');
  return withTranscript(
    {
      ...record,
      receipt: isPartial ? { ...record.receipt, complete: false } : record.receipt,
      id: `${slot}:${attempt}`,
      slot,
      // Choices are often reshuffled for each log, which changes the target's letter, so the target
      // is left out when there are choices.
      content: `inspect:${shortDigest([prompt, list(choices).length > 0 ? null : target])}`,
    },
    turnsOf(sample),
  );
}
