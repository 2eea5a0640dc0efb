#!/usr/bin/env node
// Runs dist/cli.js with the code that V8 compiled for it on an earlier run, for a quicker start.
// This file is CommonJS so that Node need not set up its ES module loader.
const { readFileSync, renameSync, rmSync, statSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');

/** By then the dashboard has compiled what it needs to draw itself. */
const SAVE_AFTER_MS = 2000;

const folder = join(__dirname, '../dist');
const bundle = join(folder, 'cli.js');

// V8 turns down code from another Node, but tells one source from another only by its length. The dashboard has a
// cache of its own, so that a command need not load all that. It lies beside the bundle: whoever can write one can
// write the other.
const opensDashboard = process.argv.length === (process.argv[2] === '-C' ? 4 : 2) && process.stdout.isTTY;
const cache = `${bundle}.${statSync(bundle).ctimeMs}.${process.version}.${opensDashboard ? 'dashboard' : 'command'}`;

const cachedData = unlessRefused(() => readFileSync(cache));
const script = new Script(readFileSync(bundle, 'latin1'), { filename: bundle, cachedData });
if (!cachedData || script.cachedDataRejected) {
  const saveOnSuccess = (code) => code === 0 && save();
  process.once('exit', saveOnSuccess);
  setTimeout(() => process.off('exit', saveOnSuccess) && save(), SAVE_AFTER_MS).unref();
}
script.runInThisContext()(require, { dirname: folder, url: pathToFileURL(bundle).href });

function save() {
  const draft = `${cache}.${process.pid}`;
  unlessRefused(() => {
    writeFileSync(draft, script.createCachedData(), { flush: true, mode: 0o644 });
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
