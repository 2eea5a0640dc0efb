import { FEATURE_SERVERS } from '../../features/server.ts';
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
import { merge, mergeEach } from '../../protocol/merge.ts';
import { redactFields } from '../../protocol/redact.ts';
import { codeOf, messageOf, Refusal } from '../../protocol/refusal.ts';
import { headline, plain } from '../../protocol/text.ts';
import { diskFullMessage, requireDiskSpace } from '../disk-space.ts';
import { waitingDecision } from '../loosening/ask.ts';
import type { Runtime } from '../runtime.ts';
import { AGENT_COMMANDS } from './agents.ts';
import { BOARD_COMMANDS } from './board.ts';
import { BUDGET_COMMANDS } from './budget.ts';
import { DECISION_COMMANDS } from './decisions.ts';
import { DISPATCH_COMMANDS } from './dispatch.ts';
import type { Caller, Handlers } from './handler.ts';
import { HISTORY_COMMANDS } from './history.ts';
import { LANDING_COMMANDS } from './landing.ts';
import { MAIL_COMMANDS } from './mail.ts';
import { ORACLE_COMMANDS } from './oracle.ts';
import { PROJECT_COMMANDS } from './project.ts';
import { REVIEW_COMMANDS } from './review.ts';
import { ROLE_COMMANDS } from './roles.ts';
import { startEarly, startTeam } from './start.ts';
import { GOAL_COMMANDS, TASK_COMMANDS } from './tasks.ts';
import { coerceToolInput } from './tool-input.ts';
import { WORKTREE_COMMANDS } from './worktree.ts';

export const HANDLERS: Handlers<RemoteName> = merge(
  PROJECT_COMMANDS,
  AGENT_COMMANDS,
  TASK_COMMANDS,
  MAIL_COMMANDS,
  DECISION_COMMANDS,
  HISTORY_COMMANDS,
  ORACLE_COMMANDS,
  ROLE_COMMANDS,
  DISPATCH_COMMANDS,
  GOAL_COMMANDS,
  BOARD_COMMANDS,
  BUDGET_COMMANDS,
  LANDING_COMMANDS,
  REVIEW_COMMANDS,
  WORKTREE_COMMANDS,
  mergeEach(FEATURE_SERVERS, 'handlers'),
);

const LOGGED_CHARACTERS = 20_000;

export async function call(runtime: Runtime, name: string, input: unknown, caller: Caller): Promise<Answer<unknown>> {
  const { team } = runtime;
  const started = performance.now();
  const command: Command | undefined = isCommandName(name) ? COMMANDS[name] : undefined;
  const log = (ok: boolean, answer: string): void => {
    // Do not log the operator's read-only commands, or a status bar's polling of `status`.
    if ((caller.caller === OPERATOR && command?.query) || (caller.caller === EXTERNAL && name === 'status')) return;
    // Redact before truncating, or half of a secret could escape redaction.
    const hidden = team.secrets.hide({ input: command?.redacted ? redactFields(input) : input, answer });
    const summary = ok ? summaryOf(command, hidden.input) || hidden.answer.split('\n')[0] || '' : hidden.answer;
    team.decide('log', {
      type: 'syscall',
      caller: caller.caller,
      name: headline(name, 40),
      input: clip(JSON.stringify(hidden.input) ?? ''),
      summary: headline(summary, 120),
      ok,
      answer: clip(hidden.answer),
      ms: Math.round((performance.now() - started) * 10) / 10,
    });
  };
  // Remind the operator of unapproved settings, in the commands that those settings would affect.
  const reminder = (): string | null => {
    const isRelevant = command?.starts === 'new work' || ['init', 'up', 'pr'].includes(name);
    const id = caller.caller === OPERATOR && isRelevant && waitingDecision(team);
    return id
      ? `Settings in .nexus/ need your approval (decision ${id}), and the defaults apply until then. \`decisions\` shows them.`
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
    const meant = agent
      ? coerceToolInput(schema, input, [agent.workspace?.path ?? [], team.project.root].flat())
      : input;
    const parsed = schema.safeParse(meant, { reportInput: true });
    if (!parsed.success) throw new Refusal('invalid-input', `${name}: ${explainIssues(parsed.error, schema)}`);
    requireNoSecret(runtime, name, parsed.data);
    requireDiskSpace(team.project, command, team.state.down);
    team.backup.restore();
    team.reloadConfig();
    // Only commands marked `starts` restart a stopped team, so that a read-only command spends no money.
    if (command.starts && team.state.down) await startEarly(team, name, meant, caller.caller);
    const startsAfterwards = command.starts && team.state.down;
    answer = await handle(runtime, name, parsed.data, caller);
    if (startsAfterwards) startTeam(team);
    // Back up the memory files now, or a `git clean` right after the reply could lose this command's edits.
    team.backup.save();
  } catch (error) {
    if (!(error instanceof Refusal)) console.error(team.secrets.hide(error instanceof Error ? error.stack : error));
    const lack = diskFullMessage(team.project, error);
    const reason = [messageOf(error), lack, reminder()].filter(Boolean).join('\n');
    log(false, reason);
    throw new Refusal(codeOf(error), plain(reason));
  }
  try {
    log(true, answer.text);
  } catch (error) {
    // The command has succeeded, so do not fail it just because the journal is now unwritable.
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
  // The casts are safe, because the input has already passed this command's schema.
  return HANDLERS[name](runtime, input as Input<Name>, caller) as ReturnType<Handlers<RemoteName>[Name]>;
}

function isRemote(name: string): name is RemoteName {
  return Object.hasOwn(HANDLERS, name);
}

function requireAllowed(runtime: Runtime, name: string, { callers }: Command, caller: string): void {
  if (caller === EXTERNAL && name !== 'status') {
    throw new Refusal(
      'not-the-operator',
      `This process was started by an agent or a check, or runs in an agent's worktree, so it cannot act as the operator. ` +
        "If you are the operator, run the command from the project's folder in a terminal of your own.",
    );
  }
  if (caller === EXTERNAL || offered(runtime, caller).includes(name)) return;
  if (caller === OPERATOR) throw new Refusal('agents-only', `${name} is for agents to call, not the operator.`);
  if (callers === 'operator')
    throw new Refusal(
      'operator-only',
      `Only the operator may call ${name}. If you need it, use \`ask\` to ask the operator.`,
    );
  throw new Refusal('syscall-not-allowed', `Your role may not call ${name}. \`capabilities\` lists what you may call.`);
}

/** Refuses a shell command that contains a secret: the journal would store a redacted, broken command. */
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
    `${name}: the command contains the value of ${secret}, which must stay out of the journal. Have a shell read "$${secret}" when it runs.`,
  );
}

function offered({ team }: Runtime, caller: string): string[] {
  const agent = findAgent(team.state, caller);
  return (agent ? syscallsOf(agent, team.state) : commandList().filter(isForOperator)).map(({ name }) => name);
}

function summaryOf(command: Command | undefined, input: unknown): string {
  const fields = new Map(Object.entries(input ?? {}));
  return [...new Set(['name', ...(command?.positional ?? [])])].flatMap((key) => fields.get(key) ?? []).join(' ');
}

function clip(text: string): string {
  return text.length > LOGGED_CHARACTERS
    ? `${text.slice(0, LOGGED_CHARACTERS)}… (${text.length} characters in all)`
    : text;
}
