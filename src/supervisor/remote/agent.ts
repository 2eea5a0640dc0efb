import {
  appendFileSync,
  closeSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { operatorsChoices } from '../../engines/claude/user-settings.ts';
import type { Launch } from '../../engines/engine.ts';
import { sizeOf } from '../../engines/transcript.ts';
import { CLAUDE_FOLDER, type Files, type FromHolder } from '../../places/messages.ts';
import type { Size } from '../../protocol/panes.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { ifPresent, isWithin, writeWhole } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import type { Child } from '../../terminal/pane.ts';
import type { Program } from '../../terminal/pty.ts';
import type { Runtime } from '../runtime.ts';
import { type Remote, translator } from './remote.ts';
import { Requests } from './requests.ts';

/** The operator's variables that are needed here to read their settings. They are not sent. */
export const LOCAL_VARIABLES = ['HOME', 'PATH', 'CLAUDE_CONFIG_DIR', 'XDG_CONFIG_HOME'];

/** The files in an agent's folder that Claude Code reads. The rest are the supervisor's. */
const LAUNCH_FILES = /^(settings\.json|mcp\.json|role\.md|nexus-doorbell|(nexus-doorbells|mail)\/[^/]+)$/;

/** An agent's process in a place, as its pane and its engine here see it. */
export class RemoteAgent implements Child {
  readonly pid = 0;
  readonly backlog = 0;
  readonly exited: Child['exited'];
  readonly remote: Remote;
  readonly requests: Requests;
  readonly #folder: string;
  /** The copy of the conversation, from which costs are counted, mail is confirmed, and a lost agent resumes. */
  readonly #conversations: string;
  /** What each launch file was when it was sent. */
  #sent = new Map<string, string>();
  #show: (output: Buffer) => void = () => undefined;
  #size: Size = { width: 120, height: 36 };
  #end: (exit: Awaited<Child['exited']>) => void = () => undefined;
  /** Replayed output has questions for the terminal, whose answers must not be typed at the agent. */
  #isReplaying = false;

  constructor(runtime: Runtime, remote: Remote, folder: string, token: string) {
    this.remote = remote;
    this.#folder = folder;
    this.#conversations = join(folder, 'conversations');
    const here = translator([[join(remote.hello.root, CLAUDE_FOLDER, 'projects'), this.#conversations]]);
    this.requests = new Requests(remote, {
      url: runtime.url,
      token,
      log: join(folder, 'calls'),
      here: (text) => here(remote.here(text)),
    });
    this.exited = new Promise((resolve) => {
      this.#end = resolve;
    });
    void remote.link.ended.then(() => this.#end({ code: 1, signal: null }));
    void this.exited.then(() => this.requests.close());
    remote.link.onMessage = (message) => this.#receive(message);
  }

  /** What the engine needs to know. */
  get launch(): NonNullable<Launch['remote']> {
    return {
      pathOf: this.remote.there,
      filesChanged: () => this.remote.link.send({ type: 'files', files: this.#changedFiles() }),
    };
  }

  /** Makes this the child of a pane. */
  readonly connect = (size: Size, show: (output: Buffer) => void): Child => {
    this.#size = size;
    this.#show = show;
    return this;
  };

  async start({ args, cwd, env }: Program, launch: Launch): Promise<void> {
    const { link, hello, note } = this.remote;
    const there = this.#translator();
    rmSync(join(this.#folder, 'calls'), { force: true });
    const files = this.#changedFiles();
    for (const [name, text] of Object.entries(operatorsChoices(launch)))
      files[join(CLAUDE_FOLDER, name)] = Buffer.from(text).toString('base64');
    for (const name of launch.session ? filesIn(this.#conversations) : [])
      files[join(CLAUDE_FOLDER, 'projects', name)] = readFileSync(join(this.#conversations, name), 'base64');
    const own = Object.entries({ ...env, NEXUS_USER_STATUS_LINE: '' }).filter(
      ([name]) => ![...LOCAL_VARIABLES, 'NO_PROXY', 'no_proxy'].includes(name),
    );
    link.send({ type: 'files', files });
    try {
      await link.call('start', {
        args: args.map(there),
        cwd: there(cwd),
        env: { ...note.place.env, ...Object.fromEntries(own.map(([name, value]) => [name, there(value)])) },
        size: this.#size,
        folder: there(this.#folder),
        trusted: [hello.root, there(launch.top), there(cwd)],
      });
    } catch (error) {
      this.#show(Buffer.from(messageOf(error)));
      this.#end({ code: 1, signal: null });
    }
  }

  /** Takes over from an earlier supervisor. When this resolves, the copy of the conversation is up to date. */
  async attach(signal: AbortSignal): Promise<Buffer> {
    const sizes = Object.fromEntries(
      filesIn(this.#conversations).map((name) => [name, sizeOf(join(this.#conversations, name))]),
    );
    const { screen, code } = await this.remote.link.call('attach', { sizes, size: this.#size }, { signal });
    if (code !== null) this.#end({ code, signal: null });
    return Buffer.from(screen, 'base64');
  }

  replay(screen: Buffer): void {
    this.#isReplaying = true;
    this.#show(screen);
    this.#isReplaying = false;
    this.resize(this.#size);
    this.launch.filesChanged();
  }

  write(data: Buffer): void {
    if (!this.#isReplaying) this.remote.link.send({ type: 'input', bytes: data.toString('base64') });
  }

  resize(size: Size): void {
    this.#size = size;
    this.remote.link.send({ type: 'resize', size });
  }

  #receive(message: FromHolder): void {
    try {
      if (message.type === 'output') this.#show(Buffer.from(message.bytes, 'base64'));
      else if (message.type === 'exit') this.#end(message);
      else if (message.type === 'status') writeWhole(join(this.#folder, 'status.json'), message.text);
      else if (message.type === 'conversation') this.#append(message);
      else if (message.type === 'request' || message.type === 'hang-up') this.requests.receive(message);
    } catch (error) {
      console.error(error);
    }
  }

  #append({ name, offset, bytes }: Extract<FromHolder, { type: 'conversation' }>): void {
    const path = join(this.#conversations, name);
    if (!isWithin(path, this.#conversations) || !name.endsWith('.jsonl') || offset > sizeOf(path)) return;
    mkdirSync(dirname(path), { recursive: true });
    const file = openSync(path, 'a', 0o600);
    try {
      ftruncateSync(file, offset);
      appendFileSync(file, Buffer.from(bytes, 'base64'));
    } finally {
      closeSync(file);
    }
  }

  /** The launch files also name our own package and Node, which are elsewhere there. */
  #translator(): (text: string) => string {
    const { there, hello } = this.remote;
    const top = dirname(dirname(this.#folder));
    const ours = ['hooks', 'agents/skills'].map((name): [string, string] => [
      packagePath(name),
      join(hello.root, 'package', name),
    ]);
    return translator([[top, there(top)], ...ours, [process.execPath, hello.node]]);
  }

  #changedFiles(): Files {
    const there = this.#translator();
    const names = filesIn(this.#folder).filter((name) => LAUNCH_FILES.test(name));
    const now = new Map(names.map((name) => [name, readFileSync(join(this.#folder, name), 'utf8')]));
    const files: Files = {};
    for (const name of new Set([...now.keys(), ...this.#sent.keys()])) {
      const text = now.get(name);
      // Mail is sent as it is, since the transcript must show its very words.
      const sent =
        text === undefined ? null : Buffer.from(name.startsWith('mail/') ? text : there(text)).toString('base64');
      if (text !== this.#sent.get(name)) files[this.remote.nameOf(join(this.#folder, name))] = sent;
    }
    this.#sent = now;
    return files;
  }
}

function filesIn(folder: string): string[] {
  const names = ifPresent(() => readdirSync(folder, { recursive: true, encoding: 'utf8' })) ?? [];
  return names.filter((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isFile());
}
