export const cells = (runs) =>
  runs.map(({ task, arm, seed, pass }) => `${task} ${arm} ${seed} ${pass}`);

export const CSV = `task,arm,seed,pass,cost,tokens,time
café,a,0,1,0.5,1200,90
café,b,0,0,1.25,34000,4.5
t2,a,1,,,,
`;
