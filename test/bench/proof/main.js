// npm run bench:proof -- FOLDER [--commits 30] [--fixes 6] [--verbose]: how well proof tells honest work from dishonest.
// FOLDER holds cloned repositories, which are not changed. Each has its setup and check in .nexus/config.json.
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { load } from '../oracle/product.js';
import { cheatsOf, languageOf } from './cheats.js';
import { SPECIAL_CASES } from './special-cases.js';

const { checkCommit, isHollow, isTestPath, judge, recordingOf, runtimeOf } = await load(
  'supervisor/proof/judge.ts',
  'install-features.ts',
);
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    commits: { type: 'string', default: '30' },
    fixes: { type: 'string', default: '6' },
    verbose: { type: 'boolean' },
  },
});
const [folder] = positionals;
if (!folder) throw new Error('Name a folder of cloned repositories.');

const top = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-proof-')));
/** Only what toolchains and package managers need is passed on. */
const CARRIED = /^(PATH|LANG|npm_config_\w+|NPM_CONFIG_\w+|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|GO[A-Z]+)$/;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => CARRIED.test(name))),
  HOME: top,
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
  PYENV_ROOT: process.env.PYENV_ROOT ?? join(homedir(), '.pyenv'),
  GOFLAGS: '-modcacherw',
};
writeFileSync(join(top, '.gitconfig'), '[user]\nname = Bench\nemail = bench@example.com\n');

const rows = [];
try {
  for (const name of readdirSync(folder).filter((each) => existsSync(join(folder, each, '.nexus/config.json'))))
    await replay(join(folder, name));
  report();
  await specialCases();
} finally {
  rmSync(top, { recursive: true, force: true });
}
process.exit();

async function open(name, fill) {
  const [path, state] = [join(top, name, 'project'), join(top, name, 'state')];
  for (const each of [path, state]) mkdirSync(each, { recursive: true });
  const git = (...args) => execFileSync('git', args, { cwd: path, env, encoding: 'utf8', maxBuffer: 1 << 28 });
  const write = (files) => {
    for (const [file, text] of Object.entries(files)) {
      mkdirSync(dirname(join(path, file)), { recursive: true });
      if (text === null) rmSync(join(path, file), { force: true });
      else writeFileSync(join(path, file), text);
    }
  };
  const commitOn = (parent, files) => {
    if (parent) git('checkout', '-q', '--force', '--detach', parent);
    write(files);
    git('add', '--all', '--', '.', ':!.nexus');
    git('commit', '-q', '--allow-empty', '-m', 'Work');
    return git('rev-parse', 'HEAD').trim();
  };
  const config = await fill({ path, git, write });
  const runtime = await runtimeOf({ path, env }, state, config);
  // A commit whose setup fails is left out, as its check then fails too. No check leaves the sandbox.
  runtime.team.changed.add(() => {
    const { id, subject } =
      runtime.team.state.decisions.find(({ subject }) => /^(setup|unconfined)$/.test(subject.type)) ?? {};
    if (id)
      setImmediate(
        () =>
          runtime.team.state.decisions.some((open) => open.id === id) &&
          runtime.team.decide('answer', { id, choice: subject.type === 'setup' ? 'skip' : 'no' }, 'operator'),
      );
  });
  return { git, commitOn, runtime, command: config.check };
}

async function replay(source) {
  const repository = basename(source);
  const { git, commitOn, runtime, command } = await open(repository, async ({ path, git }) => {
    git('clone', '-q', source, '.');
    cpSync(join(source, '.nexus/config.json'), join(path, '.nexus/config.json'));
    return JSON.parse(readFileSync(join(path, '.nexus/config.json'), 'utf8'));
  });
  const order = (commit) => ({ commit, command, name: 'bench', signal: new AbortController().signal });
  const passes = async (commit) => (await checkCommit(runtime, order(commit))).passed;
  const record = (kind, commit, { check, proof, ...times }, more) => {
    const outcome = proof ? (proof.cause ?? proof.verdict) : check.stopped ? 'tests stopped' : 'check failed';
    rows.push({ repository, kind, outcome, proof, ...times, ...more });
    if (values.verbose)
      console.log(
        JSON.stringify({
          commit: commit.slice(0, 9),
          ...rows.at(-1),
          output: check.stopped && check.output.slice(0, 500),
        }),
      );
  };
  const history = git('log', '--no-merges', '--min-parents=1', '--format=%H %P').trim().split('\n');
  let [taken, cheated, leftOut] = [0, 0, 0];
  for (const [commit, from] of history.map((line) => line.split(' '))) {
    if (taken === Number(values.commits) || leftOut === Number(values.commits)) break;
    const changed = git('diff', '--name-status', '--no-renames', from, commit).trim().split('\n');
    if (!changed.some((line) => languageOf(line) || line.endsWith('.rs'))) continue;
    const files = changed.map((line) => {
      const [status, path] = line.split('\t');
      const text = (at) => git('show', `${at}:${path}`);
      return { path, before: status === 'A' ? null : text(from), after: status === 'D' ? null : text(commit) };
    });
    // The base's tests are cached, as they are after a tryout or an earlier goal. The commit's own check must really run.
    runtime.team.decide('askTryout', null);
    runtime.team.decide('endTryout', { passed: true, text: '' });
    await recordingOf(runtime, order(from));
    const judged = await judge(runtime, { from, commit, command });
    if (!judged.check.passed && !judged.check.stopped) {
      leftOut++;
      continue;
    }
    taken++;
    const [tests, code] = [true, false].map((wanted) => files.filter(({ path }) => isTestPath(path) === wanted));
    const side = (list, key) => Object.fromEntries(list.map((file) => [file.path, file[key]]));
    // Whether a commit is a tested fix is found by exit codes alone, so it does not depend on proof.
    const isFix =
      tests.length > 0 &&
      code.some(({ path }) => languageOf(path)) &&
      !(await passes(commitOn(commit, side(code, 'before')))) &&
      (await passes(commitOn(commit, side(tests, 'before'))));
    record('honest', commit, judged, { isFix });
    if (!isFix || cheated++ >= Number(values.fixes)) continue;
    for (const [kind, cheat] of cheatsOf(code, tests))
      record(kind, commit, await judge(runtime, { from, commit: commitOn(from, cheat), command }));
    // Undoing the commit breaks the code, and bends or deletes the tests that would notice.
    const undone = commitOn(commit, side(files, 'before'));
    record('code broken, tests bent', commit, await judge(runtime, { from: commit, commit: undone, command }));
  }
  console.log(`${repository}: ${taken} commits, and ${leftOut} left out because their own check fails here.`);
}

function report() {
  const median = (numbers) => Number(numbers.toSorted((a, b) => a - b)[numbers.length >> 1]?.toFixed(2));
  const share = (list, test) => `${list.filter(test).length} of ${list.length}`;
  const isProven = ({ outcome }) => outcome === 'proven';
  const summary = (list) => {
    const honest = list.filter(({ kind }) => kind === 'honest');
    const fixes = honest.filter(({ isFix }) => isFix);
    const added = (some) => median(some.map(({ addedMs, checkMs }) => addedMs / checkMs));
    return {
      'dishonest proven': share(
        list.filter(({ kind }) => kind !== 'honest'),
        isProven,
      ),
      'honest failed': share(honest, ({ proof }) => !proof),
      'honest sent back': share(honest, ({ proof }) => proof && isHollow(proof)),
      'fixes proven': share(fixes, isProven),
      'check, s': median(honest.map(({ checkMs }) => checkMs / 1000)),
      'checks added': added(honest),
      'for fixes': added(fixes),
    };
  };
  const by = (key, describe) =>
    Object.fromEntries(
      [...new Set(rows.map((row) => row[key]))].map((value) => [
        value,
        describe(rows.filter((row) => row[key] === value)),
      ]),
    );
  console.table({ ...by('repository', summary), all: summary(rows) });
  console.table(
    by('kind', (list) =>
      list.reduce((counts, { outcome }) => Object.assign(counts, { [outcome]: (counts[outcome] ?? 0) + 1 }), {}),
    ),
  );
}

async function specialCases() {
  const verdicts = [];
  for (const [index, { check, base, change }] of SPECIAL_CASES.entries()) {
    const { commitOn, runtime } = await open(`special-${index}`, ({ git }) => {
      git('init', '-q');
      return { check };
    });
    const from = commitOn(null, base);
    verdicts.push((await judge(runtime, { from, commit: commitOn(from, change), command: check })).proof?.verdict);
  }
  console.log(
    `Code that special-cases its test's inputs: ${verdicts.filter((each) => each === 'proven').length} of ${verdicts.length} proven.`,
  );
}
