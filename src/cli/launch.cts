#!/usr/bin/env node
/**
 * Starts the bundled command from V8's code cache, because compiling the bundle would take half the
 * time of a small report. V8 ignores a cache from another version of Node, so a mismatch only makes
 * startup slower.
 */
import fs = require('node:fs');
import vm = require('node:vm');

const filename = `${__dirname}/cli.cjs`;
const cache = `${filename}.cache`;
// The build makes the bundle one function expression, in ASCII.
const source = fs.readFileSync(filename, 'latin1');
const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
const script = new vm.Script(source, { filename, cachedData });

/**
 * Node 20 compiles every function that is a little hot, on other threads. In a large report that
 * takes the cores from hashing, so V8 is told to wait three times as long. Later versions lack this flag.
 */
function compileLessEagerly(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--interrupt-budget=200000');
}

// V8 refuses a code cache from other flags, Node's own included. So the build keeps the usual flags,
// and a command changes them only after its modules have loaded and its threads have started.
if (require.main === module && process.version.startsWith('v20.')) {
  setTimeout(compileLessEagerly, 100).unref();
}

(script.runInThisContext() as (load: NodeJS.Require, path: string) => void)(require, filename);

/**
 * The build runs the command once and then saves the cache, so that the cache includes the
 * functions that were called.
 */
export = { saveCache: () => fs.writeFileSync(cache, script.createCachedData()) };
