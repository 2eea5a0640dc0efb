import * as z from 'zod';
import { DocumentKind } from './board.ts';
import { ReviewVerdict } from './course.ts';
import { MAX_AGENTS, MAX_TEXT_BYTES, MAX_UNASKED_COPIES } from './limits.ts';
import { MessageType } from './mail.ts';
import { ProjectPath } from './paths.ts';
import { Access, Engine, ModelName } from './role.ts';
import { Mode } from './routing.ts';
import { byteLength } from './text.ts';

export type Command = {
  help: string;
  /** What a model is told in place of `help`. It sees only the parameters' names and types, so this explains them. */
  advice?: string;
  /** What a planner is told instead. */
  plannersAdvice?: string;
  /** A command that an agent may call is also a syscall. A specialist is an agent whose role has no file. */
  callers: 'operator' | 'agent' | 'specialist' | 'anyone';
  /** The roles that may call it as a syscall, by their access. By default all. */
  access?: readonly Access[];
  input: z.ZodObject;
  /** The parameters that the command line takes by position. The rest are options. */
  positional?: readonly string[];
  /** Parameters that are not offered to agents. */
  operatorOnly?: readonly string[];
  /** Parameters that only planners are shown, to keep the others' requests small. */
  plannersOnly?: readonly string[];
  /** Optional parameters that agents must give. */
  agentsMustGive?: readonly string[];
  /** It changes nothing, so the operator's calls are not logged. */
  query?: true;
  /** It runs in the command line's own process. */
  local?: true;
  /** Its default key in the dashboard. */
  key?: string;
};

function text(description: string): z.ZodString {
  return z
    .string()
    .refine((value) => value.trim() !== '', 'must not be empty')
    .refine(
      (value) => byteLength(value) <= MAX_TEXT_BYTES,
      'is above the limit of 256 KB; put it in a file and give the path',
    )
    .describe(description);
}

const word = z.string().trim().min(1, 'must not be empty').max(200);
const agent = word.describe("An agent's name");
const agentOrAll = word.describe("An agent's name, or all");
const taskId = word.describe("A task's id, such as t3");
const name = word.optional().describe('A name for the agent: letters, digits, - and _');
const skills = z.array(word).max(8).optional().describe('Skills to follow in this task');
const quote = text('Text from outside, such as a web page, to attach as untrusted data').optional();
const none = z.strictObject({});

/** Every command, once. The CLI, the syscalls, the palette, the footer and the reference page all come from here. */
export const COMMANDS = {
  demo: {
    help: 'Watch a team work on a sample project. The model is scripted; all else is real',
    callers: 'operator',
    local: true,
    input: z.strictObject({ fast: z.boolean().optional().describe('Play without pauses') }),
  },
  init: {
    help: 'Create .nexus/ in the project',
    callers: 'operator',
    input: z.strictObject({
      check: text('The shell command that checks work. Giving it here approves it').optional(),
      gitHook: z.boolean().optional().describe("Install a git pre-commit hook that runs the roles' contracts"),
    }),
  },
  up: { help: 'Start the supervisor and resume its agents', callers: 'operator', query: true, input: none },
  down: {
    help: 'Stop the supervisor and its agents, keeping everything for the next up',
    callers: 'operator',
    local: true,
    input: none,
  },
  status: {
    help: 'Show the team now',
    advice: 'List the agents and tasks. To wait, end your turn instead.',
    callers: 'anyone',
    query: true,
    operatorOnly: ['short'],
    input: z.strictObject({ short: z.boolean().optional().describe('One line, for a tmux status bar') }),
  },
  base: { help: 'Show the commit that a new goal would start from', callers: 'operator', query: true, input: none },
  dispatch: {
    help: 'Give the team a goal',
    advice:
      'Start a reader, such as the `role` deep-reviewer, on a snapshot of your work. It knows only `task`. End your turn to wait for its result. `to` continues a finished agent.',
    plannersAdvice:
      'Hand work to a new agent in `role` (by default elite-engineer), with its own worktree. It knows only `task`: give the outcome, how to tell that it is met, and the context. ' +
      'Returns at once. End your turn to wait: the result comes as mail, and checked work is merged for you. ' +
      '`to` names a finished agent to continue instead. A new `role` with a `description` and an `access` makes a specialist. ' +
      '`criteria` are what the result must meet; `context`, files to read first; `files`, the paths or globs that it will change (writers that overlap take turns); `output`, a file that must exist at the end; a higher `priority` starts sooner. ' +
      '`dependsOn` takes ids of your tasks that must be done first. `check` is an extra shell command to pass, which the operator must approve.',
    callers: 'anyone',
    key: 'd',
    positional: ['task'],
    operatorOnly: ['snapshot', 'engine', 'mode', 'plan', 'pattern', 'class', 'issue'],
    plannersOnly: [
      'description',
      'access',
      'model',
      'dependsOn',
      'criteria',
      'context',
      'files',
      'output',
      'priority',
      'check',
    ],
    agentsMustGive: ['task'],
    input: z.strictObject({
      task: text('The outcome wanted, how to tell that it is met, and the context needed').optional(),
      quote,
      issue: z
        .string()
        .regex(/^(#?[1-9]\d{0,9}|new|none)$/, "expected an issue's number, new or none")
        .optional()
        .describe("A GitHub issue's number to take the goal from, new to open one, or none"),
      role: word.optional().describe('Who does it. By default a goal goes to cto and a subtask to elite-engineer'),
      name,
      to: agent.optional().describe("A finished agent's name, to continue its conversation in place of a new agent"),
      skills,
      description: text('With a new name as the role: what this specialist knows and when to use it').optional(),
      access: Access.optional().describe("A new specialist's access"),
      model: ModelName.optional().describe("Replaces the role's model"),
      engine: Engine.optional().describe('The program behind the agent'),
      criteria: z
        .array(z.string().trim().min(1).max(500))
        .max(20)
        .optional()
        .describe('Acceptance criteria, which its reviewers get too'),
      context: z.array(ProjectPath).max(20).optional().describe('Files to read first. Each must exist'),
      files: z
        .array(ProjectPath)
        .max(50)
        .optional()
        .describe('Paths or globs that it will change. Writers that overlap take turns'),
      output: ProjectPath.optional().describe('A file that must exist before it is done'),
      priority: z
        .int()
        .min(-9)
        .max(9)
        .optional()
        .describe("From -9 to 9; higher starts sooner. By default 0, or its parent's"),
      mode: Mode.optional().describe('How much care it gets'),
      plan: z
        .boolean()
        .optional()
        .describe('Show you the plan before any worker starts. The default in full mode, where --no-plan turns it off'),
      pattern: word.optional().describe("A playbook's name or letter, to lay the tasks out by"),
      class: word.optional().describe('Its class, which sets its gates. By default the boss names it'),
      dependsOn: z.array(taskId).max(64).optional().describe('Tasks that must be done before it starts'),
      check: text("A shell command that this task must pass, beside the project's check").optional(),
      snapshot: z.boolean().optional().describe('Start from a snapshot of your uncommitted work'),
    }),
  },
  scale: {
    help: 'Start several copies of a role, each with its share of the work',
    advice: `Dispatch a copy of \`role\` for each of \`shares\`, the text of its own part; \`task\` is what all are told. Writers must not share files. More than ${MAX_UNASKED_COPIES} wait for the operator's yes.`,
    callers: 'anyone',
    access: ['plan'],
    positional: ['role', 'shares'],
    input: z.strictObject({
      role: word.describe('Their role'),
      shares: z
        .array(text("One copy's part"))
        .min(1)
        .max(MAX_AGENTS)
        .describe("Each copy's own part. Writers' parts must not share files"),
      task: text('What all of them are told').optional(),
      name,
      skills,
    }),
  },
  amend: {
    help: 'Change a goal or a task: its agents are told, and its gates open again',
    callers: 'operator',
    key: 'E',
    positional: ['id', 'text'],
    input: z.strictObject({ id: taskId, text: text('What is different now') }),
  },
  cancel: {
    help: 'End a task and all beneath it, keeping the work',
    advice: 'End the task `id` that you dispatched, and all beneath it. Its work is kept.',
    callers: 'anyone',
    access: ['plan'],
    key: 'X',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  reassign: {
    help: 'Give a failed or cancelled task to a new agent; its dependents follow',
    advice:
      'Give the failed or cancelled task `id` to a new agent, in another `role` if you wish. Its dependents follow.',
    callers: 'anyone',
    access: ['plan'],
    positional: ['id'],
    input: z.strictObject({ id: taskId, role: word.optional().describe('By default the same role') }),
  },
  mode: {
    help: "Set a goal's mode",
    callers: 'operator',
    key: 'F',
    positional: ['id', 'mode'],
    input: z.strictObject({ id: taskId, mode: Mode.describe('fast, balanced or full') }),
  },
  classify: {
    help: "Name your goal's class, which sets its gates",
    advice:
      "Name your goal's `class`, before you dispatch, if it is not a plain code change or question: security, architecture, incident, infrastructure or migration. It tells you the gates.",
    callers: 'agent',
    access: ['plan'],
    positional: ['class'],
    input: z.strictObject({ class: word.describe('The class') }),
  },
  review: {
    help: "Give your verdict in a gate's review",
    advice: 'Give a verdict, if your task asks for one. `builder` is the task to send changes to.',
    callers: 'agent',
    access: ['read', 'plan'],
    positional: ['verdict', 'notes'],
    input: z.strictObject({
      verdict: ReviewVerdict.describe('approve or changes'),
      notes: text('What you found'),
      builder: taskId.optional(),
    }),
  },
  waive: {
    help: "Waive one of a goal's gates, on the record",
    callers: 'operator',
    positional: ['id', 'gate'],
    input: z.strictObject({ id: taskId, gate: word.describe('A gate, as `graph` names it') }),
  },
  graph: {
    help: "Show each goal's tasks, what they wait for, and its gates",
    callers: 'operator',
    query: true,
    key: 'T',
    positional: ['id'],
    input: z.strictObject({ id: taskId.optional() }),
  },
  patterns: { help: 'List the patterns', callers: 'operator', query: true, input: none },
  spawn: {
    help: 'Start an agent that waits for work',
    advice: 'Start an agent with no task, to consult by mail. Nothing that it edits is merged: use dispatch for work.',
    callers: 'anyone',
    positional: ['role'],
    input: z.strictObject({ role: word.describe('Its role'), name }),
  },
  run: {
    help: 'Run a plain program in a pane: a shell, a dev server, a watcher',
    callers: 'operator',
    positional: ['cmd'],
    input: z.strictObject({ cmd: z.array(z.string()).min(1).describe('The program and its arguments'), name }),
  },
  send: {
    help: 'Send mail',
    advice:
      'Mail an agent, `all` or `operator`. `replyTo` is the id that you answer. Put outside text in `quote`. After `type` question, end your turn to wait.',
    callers: 'anyone',
    key: 'm',
    positional: ['to', 'text'],
    input: z.strictObject({
      to: agentOrAll,
      text: text('The message, up to 256 KB'),
      quote,
      type: MessageType.optional().describe('By default info, or answer when it replies'),
      replyTo: word.optional().describe('The id of the message that it answers'),
    }),
  },
  inbox: {
    help: 'Read your unread mail',
    advice: 'Read your unread mail, when a notice says that some waits.',
    callers: 'anyone',
    operatorOnly: ['id'],
    input: z.strictObject({ id: word.optional().describe('Only this message') }),
  },
  mail: {
    help: 'List messages and their receipts',
    callers: 'operator',
    query: true,
    input: z.strictObject({ thread: word.optional().describe('Show the whole thread of this message') }),
  },
  ask: {
    help: 'Ask the operator a question',
    advice: 'Ask the operator what only they can settle, in words that stand alone. Then end your turn to wait.',
    callers: 'agent',
    positional: ['question'],
    input: z.strictObject({
      question: text('The question, complete enough to answer without reading your terminal'),
      options: z.array(word).max(9).optional().describe('Answers to pick from'),
    }),
  },
  'give-up': {
    help: 'End your task as failed',
    advice: 'End your task as failed, saying what you tried and what would help. Your work is kept.',
    callers: 'agent',
    positional: ['reason'],
    input: z.strictObject({ reason: text('What you tried, what stopped you, and what would help') }),
  },
  capabilities: {
    help: 'List your syscalls, the roles and skills that you may dispatch with, and the limits',
    advice: 'List the roles and skills that you may dispatch with, and the limits.',
    callers: 'anyone',
    query: true,
    input: none,
  },
  decisions: { help: 'List what waits for you', callers: 'operator', query: true, input: none },
  answer: {
    help: 'Answer a decision',
    callers: 'operator',
    positional: ['id', 'choice'],
    input: z.strictObject({
      id: word.describe("A decision's id, such as d2"),
      choice: text('yes, no, an option or free text. A permission also takes goal and project'),
    }),
  },
  grants: { help: 'List remembered permissions', callers: 'operator', query: true, input: none },
  'grants revoke': {
    help: 'Forget a remembered permission',
    callers: 'operator',
    positional: ['id'],
    input: z.strictObject({ id: word.describe("A grant's id, such as g1") }),
  },
  wait: {
    help: 'Block until a task ends; exit 0 only if it is done',
    callers: 'operator',
    query: true,
    positional: ['id'],
    input: z.strictObject({
      id: taskId,
      timeout: z.number().nonnegative().max(2_000_000).optional().describe('Seconds to wait at most'),
    }),
  },
  peek: {
    help: "Show an agent's screen as text",
    advice: 'Show the screen of an agent that you started. Do not call it to wait.',
    callers: 'anyone',
    query: true,
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  attach: {
    help: 'Give one agent the whole terminal',
    callers: 'operator',
    local: true,
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  interrupt: {
    help: "Cut an agent's turn short, as Esc does in its pane",
    callers: 'operator',
    key: 'I',
    positional: ['agent'],
    input: z.strictObject({ agent: agentOrAll }),
  },
  pause: {
    help: 'Hold an agent at its next tool call',
    callers: 'operator',
    key: 'p',
    positional: ['agent'],
    input: z.strictObject({ agent: agentOrAll }),
  },
  resume: {
    help: 'Let a paused agent go on',
    callers: 'operator',
    key: 'P',
    positional: ['agent'],
    input: z.strictObject({ agent: agentOrAll }),
  },
  kill: {
    help: 'End an agent and cancel its task, keeping its work',
    advice: 'End an agent that you started, and its task. Its work is kept.',
    callers: 'anyone',
    key: 'x',
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  revive: {
    help: 'Bring a stopped agent back, with its conversation and its task',
    advice: 'Bring back a stopped agent that you started, with its conversation and its task.',
    callers: 'anyone',
    key: 'r',
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  reload: {
    help: 'Restart an agent with the current prompt, once its turn has ended',
    advice:
      'Restart in a new conversation that has only your task, files and `handoff`. Then end your turn. `agent` restarts one of yours instead.',
    callers: 'anyone',
    positional: ['agent'],
    input: z.strictObject({
      agent: word.optional().describe("An agent's name. An agent may leave out its own"),
      handoff: text('All that a new conversation needs to know. Without it, the old one is kept').optional(),
    }),
  },
  worktree: {
    help: "Show your worktree, bring in the goal's latest work, or check out another commit beside it",
    advice:
      "Show your worktree. `sync` merges in the goal's latest work. `scratch` checks out a commit, branch or task id beside it, to throw away.",
    callers: 'agent',
    input: z.strictObject({
      sync: z.boolean().optional().describe("Merge the goal's latest work into yours"),
      scratch: word.optional().describe("A commit, branch or task's id, for a throw-away checkout"),
    }),
  },
  mcp: {
    help: 'Ask for an MCP server of your own',
    advice:
      'Ask the operator for an MCP server: `command` (program, then arguments) or `url`. Then end your turn to wait.',
    callers: 'agent',
    positional: ['name', 'reason'],
    input: z.strictObject({
      // Underscores part a server from its tool, so with them its tools could pass for another's.
      name: z
        .string()
        .regex(/^[A-Za-z0-9][A-Za-z0-9-]{0,31}$/, 'expected up to 32 letters, digits and -')
        .describe('A name for it'),
      reason: text('Why you need it'),
      command: z.array(z.string().max(2000)).max(50).optional().describe('Its program and arguments'),
      url: z
        .string()
        .max(2000)
        .regex(/^https?:\/\/\S+$/, 'expected an http or https URL')
        .optional()
        .describe('Or its URL'),
    }),
  },
  post: {
    help: "Put a document on the team's board",
    advice: "Put a Markdown document on the team's board.",
    callers: 'anyone',
    positional: ['title', 'text'],
    input: z.strictObject({
      title: word.describe('One line'),
      text: text('Markdown, up to 256 KB'),
      kind: DocumentKind.optional().describe('By default report'),
    }),
  },
  board: {
    help: "List the documents on the team's board, or read one",
    advice: "List the board's documents, or read one by `id`.",
    callers: 'anyone',
    query: true,
    key: 'b',
    positional: ['id'],
    input: z.strictObject({
      id: word.optional().describe("A document's id, such as b2"),
      page: z.int().positive().optional().describe('A page of a long one'),
    }),
  },
  persist: {
    help: 'Keep a value for the whole team, across tasks and restarts. A key alone reads it, and no key lists them',
    advice: 'Keep a `value` (4 KB) for the whole team, for good. A `key` alone reads it; no key lists them.',
    callers: 'anyone',
    positional: ['key', 'value'],
    input: z.strictObject({
      key: word.optional().describe('Its key'),
      value: z
        .string()
        .refine((value) => byteLength(value) <= 4096, 'is above the limit of 4 KB; `post` it on the board')
        .optional()
        .describe('Up to 4 KB'),
      remove: z.boolean().optional().describe('Forget the key'),
    }),
  },
  'write-up': {
    help: 'Write yourself up as a lasting role, before you close',
    advice: 'Offer a role `prompt` for your speciality, and `domains` to route work by. Call it before you close.',
    callers: 'specialist',
    positional: ['prompt'],
    input: z.strictObject({
      prompt: text('The role prompt'),
      domains: z.array(word).max(20).describe('Words to route work by'),
    }),
  },
  log: {
    help: 'Show the journal',
    callers: 'operator',
    query: true,
    input: z.strictObject({
      follow: z.boolean().optional().describe('Keep printing entries as they come'),
      seq: z.int().positive().optional().describe('Only this entry, in full'),
    }),
  },
  trace: {
    help: "Show one goal's story across its agents",
    advice: 'Show the story of a goal, such as t1, across its agents.',
    callers: 'anyone',
    access: ['plan'],
    query: true,
    key: 't',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  diff: {
    help: "Show a task's or a goal's changes",
    advice: 'Show the changes of a task, such as t3.',
    callers: 'anyone',
    query: true,
    key: 'D',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  land: {
    help: 'Merge a finished goal into your branch',
    callers: 'operator',
    key: 'L',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  pr: {
    help: 'Push a finished goal, and open a pull request for it',
    callers: 'operator',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  roles: { help: 'List the roles', callers: 'operator', query: true, input: none },
  'roles import': {
    help: "Copy Claude Code agent files into the project's roles",
    callers: 'operator',
    positional: ['path'],
    input: z.strictObject({ path: z.string().min(1).max(4096).describe('A folder of them, or one') }),
  },
  'roles new': {
    help: 'Start a role from a template',
    callers: 'operator',
    positional: ['name'],
    input: z.strictObject({ name: word.describe('Its name'), access: Access.optional().describe('By default write') }),
  },
  'roles check': {
    help: "Run the roles' contracts; exit 1 if one fails",
    callers: 'operator',
    local: true,
    input: none,
  },
  skills: { help: 'List the skills', callers: 'operator', query: true, input: none },
  doctor: {
    help: 'Check the installation and the project; exit 1 if unhealthy',
    callers: 'operator',
    local: true,
    input: none,
  },
  completion: {
    help: 'Print a completion script for your shell',
    callers: 'operator',
    local: true,
    positional: ['shell'],
    input: z.strictObject({ shell: z.enum(['bash', 'zsh', 'fish']).describe('bash, zsh or fish') }),
  },
  trust: {
    help: 'Show the standings',
    callers: 'operator',
    query: true,
    input: z.strictObject({ role: word.optional().describe("List this role's verdicts") }),
  },
  intuit: {
    help: 'Ask the oracle: have we seen this, and what fixed it?',
    advice: "Search the team's history for a failure and its fix. Paste the error itself. Free.",
    callers: 'anyone',
    key: 'o',
    positional: ['question'],
    input: z.strictObject({
      question: text('The error, or a question about it'),
      files: z.array(z.string().max(1000)).max(100).optional().describe('Files that it concerns'),
    }),
  },
} as const satisfies Record<string, Command>;

export type CommandName = keyof typeof COMMANDS;
export type Input<Name extends CommandName> = z.infer<(typeof COMMANDS)[Name]['input']>;

export function isCommandName(name: string): name is CommandName {
  return Object.hasOwn(COMMANDS, name);
}

export function commandList(): (Command & { name: CommandName })[] {
  return Object.keys(COMMANDS)
    .filter(isCommandName)
    .map((name) => ({ name, ...COMMANDS[name] }));
}

export function inputForAgents({ input, operatorOnly = [], agentsMustGive = [] }: Command): z.ZodObject {
  const offered = Object.entries(input.shape)
    .filter(([key]) => !operatorOnly.includes(key))
    .map(([key, schema]) => [key, agentsMustGive.includes(key) ? schema.unwrap() : schema]);
  return z.strictObject(Object.fromEntries(offered));
}
