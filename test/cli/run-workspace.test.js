import { describe, expect, it } from 'vitest';
import { sweep } from '../support/sweep.js';

const running = (run) => [{ kind: 'command', run }];

describe('evidence', () => {
  it('over the size limit names the bulk, and the run is not paid for again', () => {
    const box = sweep(
      { evidence: { maxSize: '10KB' }, defaults: { graders: running('test -e fix') } },
      'mkdir -p target/debug; seq 9000 > target/debug/big; touch fix',
    );
    expect(box.finish().stderr).toMatch(
      /changes to target\/debug\/big \(43.9 KB\) were over evidence\.maxSize.*evidence\.exclude/,
    );
    expect(box.runs()).toMatchObject([{ status: 'completed', pass: null }]);
    box.configure({ evidence: { maxSize: '10KB', exclude: ['target/'] } });
    box.finish();
    expect(box.runs()).toMatchObject([{ pass: true }]);
  });
});
