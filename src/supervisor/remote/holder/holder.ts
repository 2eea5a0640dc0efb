import { accessSync, appendFileSync, chmodSync, constants, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Checkout, git } from '../../../git/git.ts';
import { ignorePattern, listNames, listPaths } from '../../../git/paths.ts';
import { changeFiles, pack, setPosition, trackIgnored, treeOfFiles, unpack } from '../../../git/transfer.ts';
import type { CallName, Calls, Files, FromHolder, Result, ToHolder } from '../../../places/messages.ts';
import { messageOf } from '../../../protocol/refusal.ts';
import { VERSION } from '../../../protocol/version.ts';
import { ifPresent, writeWhole } from '../../../system/files.ts';
import type { Environment } from '../../../system/project.ts';
import { runShell } from '../../../system/shell.ts';
import { newReports, recordedLines, textsOf, withRecorder } from '../../proof/recording-files.ts';
import { HeldAgent } from './agent.ts';

/** More than this would not fit in a message. Such a change is a build's output that git should ignore. */
const MAX_PACK_BYTES = 200 * 1024 * 1024;

const UNTRACKED = ['ls-files', '-z', '--others', '--directory'];

type Context = { id: number; signal: AbortSignal };
type Handlers = { [Name in CallName]: (input: Calls[Name], context: Context) => Promise<Result<Name>> };

/** Carries out the supervisor's calls. */
export class Holder {
  readonly #root: string;
  readonly #send: (message: FromHolder) => void;
  readonly #agent: HeldAgent;
  readonly #env: Environment;
  readonly #calls = new Map<number, { abort: AbortController; done: Promise<void> }>();

  constructor(
    root: string,
    { HOME = '/', NODE_CHANNEL_FD: _, ...env }: Environment,
    send: (message: FromHolder) => void,
  ) {
    // A pod's user often has no home in the image.
    const isWritable = ifPresent(() => accessSync(HOME, constants.W_OK), 'EACCES', 'EROFS') !== null;
    this.#env = { LANG: 'C.UTF-8', ...env, HOME: isWritable ? HOME : join(root, 'home') };
    this.#root = root;
    this.#send = send;
    this.#agent = new HeldAgent(root, this.#env, send);
  }

  /** Opens the port on loopback for an agent's hooks and syscalls. */
  listen(): Promise<void> {
    return this.#agent.listen();
  }

  receive(message: ToHolder): void {
    if (message.type === 'call') this.#call(message);
    else if (message.type === 'abort') this.#calls.get(message.id)?.abort.abort();
    else if (message.type === 'files') this.#write(message.files);
    else this.#agent.receive(message);
  }

  /** A new supervisor knows nothing of the last one's calls. */
  supervisorChanged(): void {
    for (const { abort } of this.#calls.values()) abort.abort();
    this.#agent.detach();
  }

  async stop(): Promise<void> {
    this.supervisorChanged();
    await Promise.all([this.#agent.stop(), ...[...this.#calls.values()].map(({ done }) => done)]);
  }

  #call<Name extends CallName>({ id, name, input }: { id: number; name: Name; input: Calls[Name] }): void {
    const abort = new AbortController();
    const answer = (fields: { value: unknown; error?: string }): void => {
      if (this.#calls.get(id)?.abort === abort) this.#calls.delete(id);
      if (!abort.signal.aborted) this.#send({ type: 'result', id, ...fields });
    };
    const done = this.#handlers[name](input, { id, signal: abort.signal }).then(
      (value) => answer({ value }),
      (error) => answer({ value: null, error: messageOf(error) }),
    );
    this.#calls.set(id, { abort, done });
  }

  readonly #handlers: Handlers = {
    hello: async () => {
      const found = (name: string): string =>
        this.#env.PATH?.split(':')
          .map((folder) => join(folder, name))
          .find(existsSync) ?? '';
      return {
        version: VERSION,
        root: this.#root,
        node: process.execPath,
        url: this.#agent.url,
        git: found('git'),
        claude: found('claude'),
      };
    },

    checkOut: async ({ path, pack: bytes, from, tree, move }) => {
      const checkout = this.#checkout(path);
      if (!existsSync(join(path, '.git'))) {
        mkdirSync(join(path, '.git/info'), { recursive: true });
        await git(checkout, ['init', '-q', ...(tree.length > 40 ? ['--object-format=sha256'] : [])]);
        appendFileSync(join(path, '.git/config'), '[user]\nname = nexus-tui\nemail = nexus-tui@localhost\n');
      }
      // Earlier commits stay cut too, since the agent may have refs of its own to them.
      if (move) appendFileSync(join(path, '.git/shallow'), move.shallow.map((commit) => `${commit}\n`).join(''));
      await unpack(checkout, Buffer.from(bytes, 'base64'), true);
      const result = await changeFiles(checkout, from, tree);
      if (move) await setPosition(checkout, move.position, move.refs);
      await trackIgnored(checkout, result);
      return null;
    },

    untracked: ({ path }) => listPaths(this.#checkout(path), UNTRACKED),

    snapshot: async ({ path, known }) => {
      const tree = await treeOfFiles(this.#checkout(path));
      const bytes = tree === known ? Buffer.alloc(0) : await pack(this.#checkout(path), [], [tree], [known]);
      if (bytes.length > MAX_PACK_BYTES)
        throw new Error('The changed files are above the limit of 200 MB. Delete or ignore what was generated.');
      return { tree, pack: bytes.toString('base64') };
    },

    write: async ({ files, executable = [], path, ignore = [] }) => {
      this.#write(files);
      for (const name of executable) chmodSync(join(this.#root, name), 0o700);
      if (path) this.#ignore(path, ignore);
      return null;
    },

    run: async ({ command, args, path, env: own, timeoutSeconds, isSetup, recording }, { id, signal }) => {
      const checkout = this.#checkout(path);
      const before = isSetup ? await treeOfFiles(checkout) : null;
      // A file that is rewritten within a second would otherwise keep its old bytecode.
      const usual = { ...this.#env, PYTHONDONTWRITEBYTECODE: '1', ...own, PWD: path };
      const env = recording ? await withRecorder(recording.folder, recording.selection, usual) : usual;
      const started = Date.now();
      const onOutput = (text: string): void => this.#send({ type: 'progress', id, text });
      const mark = `holder-${crypto.randomUUID()}`;
      const result = await runShell(command, { cwd: path, args, env, mark, timeoutSeconds, signal, onOutput });
      const results = recording ? await recordedLines(recording.folder) : [];
      const reports = recording && results.length === 0 ? await newReports(checkout, started) : [];
      if (before) await this.#keepOutOfWork(checkout, before);
      return { ...result, results, reports, installs: isSetup ? await installsIn(checkout) : [] };
    },

    start: async (program) => this.#agent.start(program),
    attach: async (input) => this.#agent.attach(input),
    stop: () => this.#agent.stop(),
  };

  #checkout(path: string): Checkout {
    return { path, env: this.#env };
  }

  #write(files: Files): void {
    for (const [name, bytes] of Object.entries(files)) {
      const path = join(this.#root, name);
      if (bytes === null) rmSync(path, { recursive: true, force: true });
      // A new supervisor sends every file again, and Claude Code would take each rewrite of the doorbell for a ring.
      else if (bytes !== ifPresent(() => readFileSync(path, 'base64'))) writeWhole(path, Buffer.from(bytes, 'base64'));
    }
  }

  #ignore(path: string, patterns: string[]): void {
    appendFileSync(join(path, '.git/info/exclude'), patterns.map((pattern) => `${pattern}\n`).join(''));
  }

  /** Hides what a setup has made, and undoes what it has changed. */
  async #keepOutOfWork(checkout: Checkout, before: string): Promise<void> {
    const index = join(checkout.path, '.git/nexus-setup-index');
    await git(checkout, ['read-tree', before], { index });
    const made = await listPaths(checkout, [...UNTRACKED, '--exclude-standard'], { index });
    this.#ignore(checkout.path, made.map(ignorePattern));
    await changeFiles(checkout, null, before);
  }
}

async function installsIn(checkout: Checkout): Promise<string[]> {
  const args = ['ls-files', '-z', '--others', '--exclude=node_modules', '--', '*/direct_url.json'];
  return textsOf(await listNames(checkout, args, { env: { GIT_LITERAL_PATHSPECS: '0' } }), checkout.path);
}
