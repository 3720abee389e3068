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

(script.runInThisContext() as (load: NodeJS.Require, path: string) => void)(require, filename);

/**
 * The build runs the command once and then saves the cache, so that the cache includes the
 * functions that were called.
 */
export = { saveCache: () => fs.writeFileSync(cache, script.createCachedData()) };
