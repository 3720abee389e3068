import { describe, expect, it } from 'vitest';
import { declaredArm } from '../../../src/config/arms.js';
import { sweepFileOf } from '../../../src/config/read.js';
import { sandboxIdentity, sandboxOf } from '../../../src/config/sandbox.js';
import { parseYaml } from '../../../src/config/yaml.js';

const read = (keys) =>
  sweepFileOf(
    's.yaml',
    parseYaml(`${keys}\nagent: claude\narms: { a: {} }\ntasks: [{ id: t, prompt: Go. }]`, 's.yaml'),
  );

describe('the sandbox key', () => {
  it.each([
    ['true', []],
    ['{}', []],
    ['{ network: yes }', []],
    ['{ network: false }', ['setup', 'agent', 'graders']],
    ['{ network: agent }', ['setup', 'graders']],
    ['{ network: [setup, agent] }', ['graders']],
  ])('%s turns the network off for %j', (value, offline) => {
    expect(sandboxOf(read(`sandbox: ${value}`))).toEqual({
      read: [],
      write: [],
      overlay: true,
      offline,
    });
  });

  it.each(['', 'sandbox: false', 'sandbox:'])('adds nothing to a digest as %j', (keys) => {
    expect(sandboxIdentity(read(keys), 'agent')).toBeUndefined();
  });

  it('changes only the digests of those whose results it can change', () => {
    const of = (value, role) => sandboxIdentity(read(`sandbox: ${value}`), role);
    expect(of('{ overlay: false, network: agent }', 'agent')).toEqual(of('true', 'agent'));
    expect(of('{ network: agent }', 'graders')).not.toEqual(of('true', 'graders'));
    expect(of('{ read: data }', 'agent')).not.toEqual(of('true', 'agent'));
  });

  it.each([
    ['sandbox: docker', /line 1: sandbox: expected true, false, or keys and values/],
    ['sandbox: { netwrok: off }', /did you mean "network"/],
    ['sandbox: { network: [grader] }', /did you mean "graders"/],
    ['sandbox: { network: off }', /would keep claude from its model/],
    ['sandbox: true\nhome: inherit', /line 2: home: cannot be inherit in a sandbox/],
  ])('refuses %j', (keys, message) => {
    expect(() => declaredArm(read(keys), 'a')).toThrow(message);
  });
});
