import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { recordCargo } from './cargo.ts';
import { recordGo } from './go.ts';
import { recordJest, recordMocha, recordVitest } from './javascript.ts';
import { recordNodeTest } from './node-test.ts';
import { FOLDER_VARIABLE } from './record.ts';

// Node loads this bundle in three ways: before any script of a check, through NODE_OPTIONS; as the reporter of
// node:test; and as the program that `hooks/recorder/wrapper.sh` runs in place of `go test` and `cargo test`.

export { reporter } from './node-test.ts';

const folder = process.env[FOLDER_VARIABLE];
if (folder && isMainThread) start(folder);

function start(folder: string): void {
  const [, given = '', program = '', ...args] = process.argv;
  const script = existsSync(given) ? realpathSync(given) : '';
  if (script === __filename) void (program.endsWith('/go') ? recordGo : recordCargo)(folder, program, args);
  else if (process.execArgv.includes('--test') || importsNodeTest(script)) recordNodeTest(folder, __filename);
  else if (script.endsWith('/vitest/vitest.mjs')) recordVitest(folder);
  else if (/\/jest(-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(script)) recordJest(folder);
  else if (/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.c?js)$/.test(script)) recordMocha(folder, script);
}

/** Whether a script is a test file that is run by itself, as in `node test.js`. */
function importsNodeTest(script: string): boolean {
  const isOwn = /\.[cm]?[jt]sx?$/.test(script) && !script.includes('/node_modules/');
  return isOwn && !process.env.NODE_TEST_CONTEXT && /['"]node:test['"]/.test(readFileSync(script, 'utf8'));
}
