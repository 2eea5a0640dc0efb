// This folder is CommonJS so that a command need not wait for Node to set up its ES module loader.
const { readdirSync, readFileSync, renameSync, rmSync, statSync, unlinkSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');

/** By then a program that stays has compiled what it needs to start. */
const SAVE_AFTER_MS = 2000;

const folder = join(__dirname, '../dist');

const results = new Map();

/** Runs a bundle in dist/, once, with the code that V8 compiled for it on an earlier run of that `kind`. */
module.exports = function runOnce(name, kind) {
  if (!results.has(name)) results.set(name, run(name, kind));
  return results.get(name);
};

function run(name, kind) {
  const bundle = join(folder, name);
  // V8 turns down code from another Node, but tells one source from another only by its length. The cache lies beside
  // the bundle: whoever can write one can write the other.
  const cache = `${bundle}.${statSync(bundle).ctimeMs}.${process.version}.${kind}`;
  const cachedData = unlessRefused(() => load(cache));
  const script = new Script(readFileSync(bundle, 'latin1'), { filename: bundle, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    const isOutdated = (file) => file.startsWith(`${name}.`) && file.split('.').includes(kind, 2);
    const saveOnSuccess = (code) => code === 0 && save(script, cache, isOutdated);
    process.once('exit', saveOnSuccess);
    setTimeout(() => process.off('exit', saveOnSuccess) && save(script, cache, isOutdated), SAVE_AFTER_MS).unref();
  }
  const meta = { dirname: folder, url: pathToFileURL(bundle).href, run: (other) => module.exports(other, kind) };
  return script.runInThisContext()(require, meta);
}

/**
 * V8 does not check the code, and aborts on damaged code. So it is stored twice and the copies are compared, which
 * needs no module to be loaded, as a checksum would.
 */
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

/** Where there is no cache, or none can be written, everything works as well, only slower. */
function unlessRefused(operation) {
  try {
    return operation();
  } catch (error) {
    if (!error.syscall) throw error;
  }
}
