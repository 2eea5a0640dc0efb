import { findAgent, syscallsOf } from '../../kernel/index.ts';
import { EXTERNAL, OPERATOR } from '../../protocol/agent.ts';
import type { Answer, RemoteName } from '../../protocol/answers.ts';
import {
  COMMANDS,
  type Command,
  commandList,
  type Input,
  inputForAgents,
  isCommandName,
  isForOperator,
} from '../../protocol/commands.ts';
import { explainIssues } from '../../protocol/issues.ts';
import { redactFields } from '../../protocol/redact.ts';
import { codeOf, messageOf, Refusal } from '../../protocol/refusal.ts';
import { headline, plain } from '../../protocol/text.ts';
import { waitingDecision } from '../loosening/ask.ts';
import { lackOfRoom, requireRoom } from '../room.ts';
import type { Runtime } from '../runtime.ts';
import { HANDLERS } from './all.ts';
import type { Caller, Handlers } from './handler.ts';
import { mendSlips } from './slips.ts';
import { startAhead, startTeam } from './start-team.ts';

/** A page of mail fits. A longer text is in the journal already, as the message or task that it became. */
const LOGGED_CHARACTERS = 20_000;

/** The one way in for a command from outside: is the caller allowed, is the input valid, run it, log it. */
export async function call(runtime: Runtime, name: string, input: unknown, caller: Caller): Promise<Answer<unknown>> {
  const { team } = runtime;
  const started = performance.now();
  const command: Command | undefined = isCommandName(name) ? COMMANDS[name] : undefined;
  const log = (ok: boolean, answer: string): void => {
    // A status bar polls from wherever its pane is, which may be a worktree.
    if ((caller.caller === OPERATOR && command?.query) || (caller.caller === EXTERNAL && name === 'status')) return;
    // Before it is cut, or half a secret would stay.
    const hidden = team.secrets.hide({ input: command?.redacted ? redactFields(input) : input, answer });
    team.decide('log', {
      type: 'syscall',
      caller: caller.caller,
      name: headline(name, 40),
      input: clip(JSON.stringify(hidden.input) ?? ''),
      summary: headline(
        ok ? summaryOf(command, hidden.input) || hidden.answer.split('\n')[0] || '' : hidden.answer,
        120,
      ),
      ok,
      answer: clip(hidden.answer),
      ms: Math.round((performance.now() - started) * 10) / 10,
    });
  };
  // These are where the operator would notice that a setting is not obeyed.
  const reminder = (): string | null => {
    const isRelevant = command?.starts === 'new work' || ['init', 'up', 'pr'].includes(name);
    const id = caller.caller === OPERATOR && isRelevant && waitingDecision(team);
    return id
      ? `Settings in .nexus/ wait for your yes as ${id}, and the defaults hold until then. \`decisions\` shows them.`
      : null;
  };
  let answer: Answer<unknown>;
  try {
    if (!command || !isRemote(name))
      throw new Refusal(
        'command-not-found',
        `There is no command "${headline(name, 40)}". You can call ${offered(runtime, caller.caller).join(', ')}.`,
      );
    requireAllowed(runtime, name, command, caller.caller);
    const schema = [OPERATOR, EXTERNAL].includes(caller.caller) ? command.input : inputForAgents(command);
    const agent = findAgent(team.state, caller.caller);
    const meant = agent ? mendSlips(schema, input, [agent.workspace?.path ?? [], team.project.root].flat()) : input;
    const parsed = schema.safeParse(meant, { reportInput: true });
    if (!parsed.success) throw new Refusal('invalid-input', `${name}: ${explainIssues(parsed.error, schema)}`);
    requireNoSecret(runtime, name, parsed.data);
    requireRoom(team.project, command, team.state.down);
    team.backup.restore();
    team.reloadConfig();
    // Looking at a team that is down does not set it spending again.
    if (command.starts && team.state.down) await startAhead(team, name, meant, caller.caller);
    const startsAfterwards = command.starts && team.state.down;
    answer = await handle(runtime, name, parsed.data, caller);
    if (startsAfterwards) startTeam(team);
    // Before the caller hears, so that a `git clean` straight after undoes neither `remember` nor `forget`.
    team.backup.save();
  } catch (error) {
    if (!(error instanceof Refusal)) console.error(team.secrets.hide(error instanceof Error ? error.stack : error));
    const lack = lackOfRoom(team.project, error);
    const reason = [messageOf(error), lack, reminder()].filter(Boolean).join('\n');
    log(false, reason);
    throw new Refusal(codeOf(error), plain(reason));
  }
  try {
    log(true, answer.text);
  } catch (error) {
    // The command's own entries are on disk, so its caller must not hear that nothing was done.
    if (error !== team.unwritable.reason) throw error;
  }
  return { data: answer.data, text: plain([answer.text, reminder()].filter(Boolean).join('\n')) };
}

function handle<Name extends RemoteName>(
  runtime: Runtime,
  name: Name,
  input: unknown,
  caller: Caller,
): ReturnType<Handlers<RemoteName>[Name]> {
  // It has just passed this command's schema, which the compiler cannot follow through the table.
  return HANDLERS[name](runtime, input as Input<Name>, caller) as ReturnType<Handlers<RemoteName>[Name]>;
}

function isRemote(name: string): name is RemoteName {
  return Object.hasOwn(HANDLERS, name);
}

function requireAllowed(runtime: Runtime, name: string, { callers }: Command, caller: string): void {
  if (caller === EXTERNAL && name !== 'status') {
    throw new Refusal(
      'not-the-operator',
      `This process runs beneath an agent or a check, or in an agent's worktree, so it cannot act as the operator. ` +
        "If you are the operator, run it from the project's folder in a terminal of your own.",
    );
  }
  if (caller === EXTERNAL || offered(runtime, caller).includes(name)) return;
  if (caller === OPERATOR) throw new Refusal('agents-only', `${name} is for agents to call, not the operator.`);
  if (callers === 'operator')
    throw new Refusal('operator-only', `Only the operator may call ${name}. If it is needed, \`ask\` them.`);
  throw new Refusal('syscall-not-allowed', `Your role may not call ${name}. \`capabilities\` lists what it may.`);
}

/** These are run from the journal, where a secret is blanked, and would fail there for no reason that shows. */
function requireNoSecret({ team }: Runtime, name: RemoteName, input: Record<string, unknown>): void {
  const runs: Partial<Record<RemoteName, unknown>> = {
    run: input.cmd,
    dispatch: input.check,
    mcp: input.command ?? input.url,
  };
  const secret = team.secrets.nameIn(String(runs[name] ?? ''));
  if (!secret) return;
  throw new Refusal(
    'holds-secret',
    `${name}: the command holds the value of ${secret}, which must stay out of the journal. Have a shell read "$${secret}" when it runs.`,
  );
}

function offered({ team }: Runtime, caller: string): string[] {
  const agent = findAgent(team.state, caller);
  return (agent ? syscallsOf(agent, team.state) : commandList().filter(isForOperator)).map(({ name }) => name);
}

/** The words that say most about a call: whom it names, then its positional parameters. */
function summaryOf(command: Command | undefined, input: unknown): string {
  const fields = new Map(Object.entries(input ?? {}));
  return [...new Set(['name', ...(command?.positional ?? [])])].flatMap((key) => fields.get(key) ?? []).join(' ');
}

function clip(text: string): string {
  return text.length > LOGGED_CHARACTERS
    ? `${text.slice(0, LOGGED_CHARACTERS)}… (${text.length} characters in all)`
    : text;
}
