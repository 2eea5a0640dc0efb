import { EventEmitter, once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { messageOf } from '../../../protocol/refusal.ts';
import { headline } from '../../../protocol/text.ts';
import { readIfPresent } from '../../../system/files.ts';
import { Pane } from '../../../terminal/pane.ts';
import type { Host, Launch, SelfTest, Wake } from '../../engine.ts';
import { ALWAYS_LOAD, serveMcp } from '../../mcp.ts';
import type { ScriptedModel } from '../../scripted/model.ts';
import { Transcript } from '../../transcript.ts';
import { prepareLaunch } from '../launch.ts';
import { ClaudeProcess } from '../process.ts';

/** What the self-test reports when a required Claude Code feature is missing. */
const VITAL = {
  start: 'it does not start with our settings and run our hooks',
  syscalls: 'an agent has no syscalls',
  prompt: 'a task does not reach the model',
  guard: 'a tool call that the guard denies is made anyway',
  end: 'the end of a turn is not reported',
  sendBack: 'a Stop hook cannot make an agent continue its turn',
};
const FAULTS = {
  ...VITAL,
  unasked: 'each syscall asks for permission',
  permission: 'permission prompts can be answered only in the pane',
  notice: 'mail does not reach an agent in mid-turn',
  status: 'it sends no status reports, so some dialogs go unnoticed',
  cost: 'its status line gives no cost, so budgets use estimates',
  transcript: 'its transcript cannot be read, so tokens are not counted and mail may come twice',
  attachment: 'mail cannot be attached to a prompt, so agents must fetch it',
  doorbell: 'mail does not wake an idle agent',
  interrupt: 'an interrupt is not reported',
};
type Fault = keyof typeof FAULTS;
type Step = 'listed' | 'session' | 'asked about allowed' | 'sent back' | 'ended' | 'interrupted' | 'tokens';
type Seen = Step | 'status line' | `${'called' | 'request'} ${string}`;

/** The timeout of each step. A step takes under a second on an idle machine. */
const PATIENCE_MS = 10_000;
const WAKE_AGAIN_MS = 100;

export const NAME = 'self-test';
export const TOOLS = ['allowed', 'denied', 'asked'];
const TEXTS = {
  task: '[the task]',
  notice: '[the notice]',
  sendBack: '[the send-back]',
  result: '[the result]',
  mail: '[the mail]',
};

class Stuck extends Error {
  readonly fault: Fault;

  constructor(fault: Fault, detail: string) {
    super(detail);
    this.fault = fault;
  }
}

/** Runs one task in a real Claude Code, while acting as both the supervisor and the model. */
export class Run {
  readonly pane: Pane;
  readonly process: ClaudeProcess;
  readonly #model: ScriptedModel;
  readonly #providerFile: string;
  readonly #faults: Fault[] = [];
  readonly #seen = new Set<Seen>();
  readonly #news = new EventEmitter();
  #transcript = '';
  #stuck: string | null = null;

  constructor(model: ScriptedModel, providerFile: string, launch: Launch) {
    this.#model = model;
    this.#providerFile = providerFile;
    const program = prepareLaunch(launch, { ask: ['mcp__nexus__asked'], deny: [] });
    program.args.push('--strict-mcp-config');
    this.pane = new Pane(program, { width: 100, height: 30 }, () => ({}));
    this.process = new ClaudeProcess(this.pane, launch, this.#host());
    void this.pane.exited.then(({ code }) => this.#giveUp(`It exited with code ${code}.`));
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const body = await json(request);
    const hungUp = new AbortController();
    response.once('close', () => hungUp.abort());
    if (request.url === '/hook') {
      const answer = await this.process.hook(body, hungUp.signal);
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
    }
    await serveMcp(request, response, body, {
      list: () => {
        this.process.syscallsListed();
        this.#see('listed');
        return TOOLS.map((name) => ({ name, description: name, inputSchema: { type: 'object' }, _meta: ALWAYS_LOAD }));
      },
      call: async (name) => {
        this.#see(`called ${name}`);
        return TEXTS.result;
      },
    });
  }

  async result(): Promise<SelfTest> {
    let detail = '';
    try {
      const provider = (): string | null => readIfPresent(this.#providerFile);
      await this.#untilTrue('start', () => Boolean(provider()));
      await this.#until('syscalls', 'listed');
      await this.#until('start', 'session');
      if (provider() !== this.#model.url)
        return { faults: [], verdict: 'untested', detail: 'The test would call a real model, and cost money.' };
      await this.#work();
    } catch (error) {
      if (!(error instanceof Stuck)) throw error;
      this.#faults.push(error.fault);
      detail = `${error.message} Its screen shows: ${headline(this.pane.text().replace(/[\s─]+/g, ' '), 400)}`;
    }
    const faults = this.#faults.map((fault) => FAULTS[fault]);
    if (faults.length === 0) return { faults, verdict: 'works', detail };
    if (this.#model.agent(NAME).requests.length === 0) return { faults, verdict: 'stuck', detail };
    return { faults, verdict: this.#faults.some((fault) => fault in VITAL) ? 'broken' : 'limited', detail: '' };
  }

  async #work(): Promise<void> {
    const agent = this.#model.agent(NAME);
    const hears = async (fault: Fault, wake?: Wake): ReturnType<typeof agent.hears> => {
      const step: Seen = `request ${agent.requests.length} ${fault}`;
      const request = agent.hears();
      request.then(() => this.#see(step), this.#giveUp.bind(this));
      await this.#until(fault, step, wake);
      return request;
    };
    const first = await hears('prompt', {
      type: 'task',
      task: 't1',
      attachment: { seal: '00000000', ids: [], text: TEXTS.mail },
    });
    this.#expect('attachment', first.raw.includes(TEXTS.mail));
    this.#expect('prompt', first.said.includes(TEXTS.task));
    this.#expect('status', this.process.busy);
    if (!first.tools.includes('mcp__nexus__allowed'))
      throw new Stuck('syscalls', "The model is not offered the supervisor's MCP tools.");

    const calls = (...names: string[]): Promise<void> =>
      agent.replies({ calls: names.map((name) => ({ tool: `mcp__nexus__${name}`, input: {} })) });
    await calls('allowed', 'denied');
    const second = await hears('syscalls');
    this.#expect('syscalls', second.results.includes(TEXTS.result));
    this.#expect('unasked', !this.#seen.has('asked about allowed'));
    this.#expect('guard', !this.#seen.has('called denied'));
    this.#expect('notice', second.raw.includes(TEXTS.notice));
    await calls('asked');
    await hears('permission');

    await agent.says('Done.');
    await this.#until('end', 'sent back');
    this.#expect('sendBack', (await hears('sendBack')).said.includes(TEXTS.sendBack));
    await agent.says('Done again.');
    await this.#until('end', 'ended');

    await hears('doorbell', { type: 'mail' });
    this.process.interrupt();
    await this.#until('interrupt', 'interrupted');
    await this.#until('transcript', 'tokens');
    this.#expect('transcript', (await new Transcript(this.#transcript).find([TEXTS.result])).length > 0);
    await this.#until('cost', 'status line');
  }

  #host(): Host {
    const nothing = (): Promise<void> => Promise.resolve();
    return {
      sessionStarted: ({ transcript }) => {
        this.#transcript = transcript;
        this.#see('session');
        return null;
      },
      hasMail: () => this.#seen.has('ended'),
      hasWords: () => false,
      ownWords: () => [],
      turnStarted: async () => TEXTS.task,
      toolStarting: async ({ tool }) => (tool.endsWith('denied') ? 'The self-test denies this.' : null),
      toolsFinished: () => TEXTS.notice,
      isTurnOver: () => false,
      turnEnded: async ({ stage }) => {
        const isFirst = !this.#seen.has('sent back');
        if (stage !== 'tentative' || isFirst) this.#see(isFirst ? 'sent back' : 'ended');
        return isFirst ? TEXTS.sendBack : null;
      },
      turnCut: () => this.#see('interrupted'),
      askPermission: async ({ rule }) => {
        if (rule.tool.endsWith('allowed')) this.#see('asked about allowed');
        return { allowed: true };
      },
      measured: ({ tokens, contextPercent }) => {
        if (tokens > 0) this.#see('tokens');
        if (typeof contextPercent === 'number') this.#see('status line');
      },
      needsPane: (text) => text !== null && this.#giveUp('Claude Code is waiting at a dialog.'),
      outage: ({ detail }) => this.#giveUp(detail),
      askQuestion: async () => null,
      refused: async () => false,
      isNearCap: () => false,
      mailForgotten: nothing,
      toolEnded: nothing,
      progressed: nothing,
      untilAllowed: nothing,
      ready: nothing,
      ranOn: nothing,
      stirred: nothing,
    };
  }

  #until(fault: Fault, event: Seen, wake?: Wake): Promise<void> {
    return this.#untilTrue(fault, () => this.#seen.has(event), wake);
  }

  async #untilTrue(fault: Fault, isTrue: () => boolean, wake?: Wake): Promise<void> {
    // Count timer ticks, not clock time, so that system sleep or a busy machine causes no timeout.
    const ticker = setInterval(() => this.#news.emit('news', 1), WAKE_AGAIN_MS);
    try {
      for (let ticks = 0; !isTrue(); ticks += (await once(this.#news, 'news'))[0]) {
        if (this.#stuck !== null || ticks * WAKE_AGAIN_MS > PATIENCE_MS)
          throw new Stuck(fault, this.#stuck ?? `Nothing happened for ${PATIENCE_MS / 1000} seconds.`);
        if (wake) this.process.wake(wake);
      }
    } finally {
      clearInterval(ticker);
    }
  }

  #expect(fault: Fault, holds: boolean): void {
    if (!holds) this.#faults.push(fault);
  }

  #see(event: Seen): void {
    this.#seen.add(event);
    this.#news.emit('news', 0);
  }

  #giveUp(reason: unknown): void {
    this.#stuck ??= messageOf(reason);
  }
}
