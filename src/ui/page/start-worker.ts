/** The script that `workers.ts` builds into. Filled in by the build. */
declare const WORKER_SOURCE: string;

let scriptUrl: string | undefined;

export function startWorker(name: 'dashboard' | 'search'): Worker {
  scriptUrl ??= URL.createObjectURL(new Blob([WORKER_SOURCE], { type: 'text/javascript' }));
  return new Worker(scriptUrl, { name });
}
