import { type Connection, connectIfRunning, connectOrStart } from '../client/connection.ts';
import type { Answer } from '../protocol/answers.ts';
import { COMMANDS, type CommandName } from '../protocol/commands.ts';
import { explainIssues } from '../protocol/issues.ts';
import { diffLines, landingPage, unacceptedText } from '../protocol/landing-text.ts';
import { Refusal } from '../protocol/refusal.ts';
import { printableJson } from '../protocol/text.ts';
import { claimProject, findProject, type Project } from '../system/project.ts';
import type { Line } from '../ui/lines.ts';
import type { Invocation } from './arguments.ts';
import { hasTerminal, isLocal, LOCAL } from './local.ts';

const { env } = process;

export async function execute({ name, input, folder, json }: Invocation): Promise<number> {
  const print = ({ data, text }: Answer<unknown>): void => {
    const line = json ? printableJson(data) : text;
    if (line) process.stdout.write(`${line}\n`);
  };
  if (name) requireValid(name, input);
  if (name && isLocal(name)) {
    const outcome = await LOCAL[name]({ name, input, folder, json });
    print(outcome);
    return outcome.failed ? 1 : 0;
  }
  if (name === null && hasTerminal() && !json) {
    const { openDashboard } = await import('../ui/dashboard.tsx');
    for (let project: Project | null = claimProject(folder, env); project; )
      project = await openDashboard({ project, env });
    return 0;
  }
  // Status bars run `status --short` in any folder, so that command never creates a team.
  const project = input.short ? findProject(folder, env) : claimProject(folder, env);
  if (project && name === 'up') await (await import('../client/down.ts')).retireOlder(project, env, tell);
  const connection = project && (await (input.short ? connectIfRunning : connectOrStart)(project, env));
  if (!connection) {
    print({ data: null, text: '' });
    return 0;
  }
  connection.onProgress = tell;
  try {
    if (name === 'decisions' && (input.follow || input.all)) {
      await (await import('./decisions.ts')).watchDecisions(
        connection,
        project,
        COMMANDS.decisions.input.parse(input),
        print,
      );
      return 0;
    }
    if (name === 'answer' && String(input.id).includes('@')) {
      print(
        await (await import('../client/decisions.ts')).answerElsewhere(
          project,
          env,
          COMMANDS.answer.input.parse(input),
        ),
      );
      return 0;
    }
    // A script has made no choice of autonomy, so it does not get the operator's.
    if (name === 'dispatch' && !hasTerminal() && !env.NEXUS_TOKEN) input.autonomy ??= 'ask';
    const inTerminal = name && !json && hasTerminal() && IN_TERMINAL[name];
    if (name === 'land' && !json && hasTerminal()) await confirmBrokenTests(connection, input);
    const order = name === 'land' && input.edit ? await withEditedMessage(connection, input) : input;
    if (!inTerminal) return await call(connection, name ?? 'status', order, print);
    await inTerminal({ connection, project, input, print });
    return 0;
  } finally {
    connection.close();
  }
}

function tell(progress: string): void {
  process.stderr.write(`${progress}\n`);
}

async function call(
  connection: Connection,
  name: CommandName,
  input: unknown,
  print: (answer: Answer<unknown>) => void,
): Promise<number> {
  if (name === 'wait') {
    const answer = await connection.call('wait', COMMANDS.wait.input.parse(input));
    print(answer);
    return answer.data?.state === 'done' ? 0 : 1;
  }
  const answer = await connection.call(name, input, print);
  // With --json, `log` has already printed its entries, and has no final value.
  print(name === 'log' ? { data: undefined, text: answer.text } : answer);
  return 0;
}

/** Rejects invalid input here, before a supervisor is started or is sent megabytes of text. */
function requireValid(name: CommandName, input: unknown): void {
  const { input: schema } = COMMANDS[name];
  const { error } = schema.safeParse(input, { reportInput: true });
  if (error) throw new Refusal('invalid-input', `${name}: ${explainIssues(error, schema)}`);
}

type Call = { connection: Connection; project: Project; input: unknown; print: (answer: Answer<unknown>) => void };

/** Commands that behave differently in a terminal: they print in colour, or attach to a pane. */
export const IN_TERMINAL: Partial<Record<CommandName, (call: Call) => Promise<void>>> = {
  async landing({ connection, input, print }) {
    const { data } = await connection.call('landing', COMMANDS.landing.input.parse(input));
    print({ data, text: await painted(landingPage(data)) });
  },

  async diff({ connection, input, print }) {
    const { data, text } = await connection.call('diff', COMMANDS.diff.input.parse(input));
    print({ data, text: data.diff ? await painted(diffLines(data.diff)) : text });
  },

  async try({ connection, project, input, print }) {
    const answer = await connection.call('try', COMMANDS.try.input.parse(input));
    print(answer);
    await (await import('../ui/attach.ts')).attach({ project, env, agent: answer.data.name });
  },
};

/** Asks before landing a goal that breaks old tests, unless a reviewer has accepted them. */
async function confirmBrokenTests(connection: Connection, input: unknown): Promise<void> {
  const { id, method } = COMMANDS.land.input.parse(input);
  if ((await connection.call('proof', { id })).data.broken.length === 0) return;
  const doubt = unacceptedText((await connection.call('landing', { id, method })).data);
  if (!doubt) return;
  const terminal = (await import('node:readline/promises')).createInterface(process.stdin, process.stdout);
  const closed = new AbortController();
  terminal.once('close', () => closed.abort());
  const answer = await terminal.question(`${doubt}\nLand it anyway? [y/N] `, { signal: closed.signal }).catch(() => '');
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim()))
    throw new Refusal('not-confirmed', `Nothing was landed. \`amend ${id} TEXT\` sends the goal back to its agent.`);
}

export async function withEditedMessage(connection: Connection, input: unknown): Promise<unknown> {
  const { edit, ...order } = COMMANDS.land.input.parse(input);
  const draft =
    order.message ?? (await connection.call('landing', { id: order.id, method: order.method })).data.message;
  const { editElsewhere } = await import('../ui/external-editor.ts');
  const message = await editElsewhere(`${draft}\n`, env);
  if (message.trim() === '') throw new Refusal('empty-message', 'The commit message is empty, so nothing was landed.');
  return { ...order, message };
}

async function painted(lines: Line[]): Promise<string> {
  const { ansiOf, textOf } = await import('../ui/lines.ts');
  return lines.map(process.stdout.hasColors() ? ansiOf : textOf).join('\n');
}
