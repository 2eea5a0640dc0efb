// This folder is CommonJS so that a command need not wait for Node to set up its ES module loader.
const { readdirSync, readFileSync, renameSync, rmSync, statSync, unlinkSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');

/** A long-running process saves its code cache after this delay, when its start-up code has been compiled. */
const SAVE_AFTER_MS = 2000;

const folder = join(__dirname, '../dist');

/** Runs a bundle in dist/, using the V8 code cache from an earlier run of the same `kind`. */
module.exports = function run(name, kind) {
  const bundle = join(folder, name);
  // V8 rejects a cache from another Node version, but compares sources only by length, so the name has the bundle's
  // ctime. The cache is next to the bundle, so whoever could tamper with it could already change the bundle.
  const cache = `${bundle}.${statSync(bundle).ctimeMs}.${process.version}.${kind}`;
  const cachedData = unlessRefused(() => load(cache));
  const script = new Script(readFileSync(bundle, 'latin1'), { filename: bundle, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    const isOutdated = (file) => file.startsWith(`${name}.`) && file.split('.').includes(kind, 2);
    const saveOnSuccess = (code) => code === 0 && save(script, cache, isOutdated);
    process.once('exit', saveOnSuccess);
    setTimeout(() => process.off('exit', saveOnSuccess) && save(script, cache, isOutdated), SAVE_AFTER_MS).unref();
  }
  return script.runInThisContext()(require, { dirname: folder, url: pathToFileURL(bundle).href });
};

/** V8 aborts on a damaged cache. So the file holds two copies that are compared: a checksum would need a module. */
function load(cache) {
  const both = readFileSync(cache);
  const code = both.subarray(0, both.length / 2);
  return code.length > 0 && code.equals(both.subarray(code.length)) ? code : undefined;
}

function save(script, cache, isOutdated) {
  const draft = `${cache}.${process.pid}`;
  for (const file of unlessRefused(() => readdirSync(folder))?.filter(isOutdated) ?? [])
    unlessRefused(() => unlinkSync(join(folder, file)));
  unlessRefused(() => {
    const code = script.createCachedData();
    writeFileSync(draft, Buffer.concat([code, code]), { flush: true, mode: 0o644 });
    renameSync(draft, cache);
  });
  unlessRefused(() => rmSync(draft, { force: true }));
}

/** Ignores file system errors, since a missing or unwritable cache only makes start-up slower. */
function unlessRefused(operation) {
  try {
    return operation();
  } catch (error) {
    if (!error.syscall) throw error;
  }
}
