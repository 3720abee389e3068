import { describe, expect, it } from 'vitest';
import { ledgerBeside } from '../../../support/formats.js';

describe('a bad file adds nothing, and the message names the line and the cause', () => {
  it.each([
    ['task,pass\nt,1\nu,maybe\n', /line 3: pass is "maybe"/],
    ['Title\n\ntask,pass,note\nt,1,"two\nlines"\n\nu,2,\n', /line 7: pass is "2".*\n.*--score-max/],
    ['task,pass,cost\nt,1,-3\n', /line 2: cost is "-3"/],
    ['task,pass,cost\nt,1,€3\n', /line 2: cost is "€3"/],
    ['task;pass;cost\nt;1;1.234\n', /line 2: .*either 1.234 or 1234.*\n.*--decimal/],
    ['task,pass,time\nt,1,1:30\n', /line 2: .*minutes or hours/],
    ['task,arm,pass\nt,a,1\n,b,0\n', /line 3: task is empty/],
    ['task,arm,pass\nt,a,1\nu,a\n', /line 3: it has 2 fields, and the header has 3/],
    ['task,pass,cost\nt,1,0,5\n', /line 2: it has 4 fields/],
    ['task,pass\nt,1\n"u,0\nv,1\n', /line 3: a quote is never closed/],
    ['task,seed,pass\nt,first,1\n', /line 2: seed is "first"/],
    ['task,seed,pass\nt,0,1\nt,0,0\n', /line 3: .*contradicts line 2/],
    ['task,prompt_style,pass\nt,long,1\nt,short,0\n', /line 3: .*"prompt_style".*\n.*--map arm=/],
    ['id,dataset,model,correct\n1,gsm8k,a,1\n1,mmlu,a,0\n', /line 3: .*\n.*--map task=id\+dataset/],
    [
      'task,candidate,pass\nt,old,0\nu,old,0\nt,new,1\nu,new,1\n',
      /line 4: .*\n.*--map arm=candidate/,
    ],
    ['task,model,max_turns,pass\nt,m,5,0\nt,m,50,1\n', /--map arm=model\+max_turns/],
    ['task,variant,model,seed,pass\nt,base,x,0,1\nt,base,y,0,1\n', /--map arm=variant\+model/],
    ['id,name,arm,pass\n1,t,a,1\n2,t,b,1\n', /"id" and "name" could each be the task/],
    ['task,result\nt,pass\nu,compile error\nv,fail\n', /line 3: .*\n.*Write "fail"/],
    ['task,arm,pass\n#1,a,1\n#2,a\n', /line 3: it has 2 fields/],
    [
      'task,agent,model,pass\nt,x,m,1\nt,y,m,1\nt,x,n,1\n',
      /"agent" and "model" could each be the arm/,
    ],
    ['task,pass,resolved\nt,1,0\n', /"pass" and "resolved" could each be the pass/],
    ['task,pass,pass\nt,1,0\n', /could each be the pass/],
    ['task,arm,comment\nt,a,fine\n', /no column is known to hold the outcome.*\n.*--map pass=/],
    ['t1,a,1\nt2,a,0\n', /no column is known to name the task/],
    ['task,pass\n', /no results/],
    ['task,pass\nt,1\n\0\0', /line 3: .*NUL/],
    ['just some words\n', /not a table/],
    ['PK\x03\x04', /workbook[^]*CSV/],
    ['{"task":"t","pass":true}\n{"task":"u",\n', /line 2: it is not JSON/],
    ['{"task":"t","pass":true}\nnull\n', /line 2: a row must be an object/],
    ['[\n{"task":"t","pass":true},\n{"task":"u","pass":"?!"}\n]', /line 3: pass is "\?!"/],
    ['[\n{"task":"t","pass":true}\n{"task":"u"}]', /line 3: it is not JSON \(comma expected\)/],
    ['{"task":9007199254740993,"pass":true}', /too large/],
    ['['.repeat(50_000), /nested too deeply/],
  ])('case %#', async (content, message) => {
    expect(await ledgerBeside({ 'results.csv': content }).refusal('results.csv')).toMatch(message);
  });
});
