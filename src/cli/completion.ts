import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import * as z from 'zod';
import { type Connection, connectIfRunning } from '../client/connection.ts';
import { kindNamedBy } from '../protocol/commands/command.ts';
import { type Command, commandList } from '../protocol/commands.ts';
import { Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { loadRoles } from '../roster/roles.ts';
import { loadPlaybooks, loadRouting } from '../roster/routing.ts';
import { loadSkills } from '../roster/skills.ts';
import { readRoleOverrides } from '../store/config-file.ts';
import { type Environment, findProject, projectRoot } from '../system/project.ts';
import { flagOf } from './arguments.ts';

type Line = {
  name: string;
  positionals: string[];
  flags: string[];
  /** The option that is waiting for a value. `filled` is true if the option takes a list and already has an item. */
  open: { parameter: Parameter; filled: boolean } | null;
  folder: string;
  literal: boolean;
};

const FOLDER: Parameter = { key: 'C', schema: z.string(), isList: false };
const HOST: Parameter = { ...FOLDER, key: 'host' };

/** Prints the completions and exits at once, so a hung supervisor cannot block the shell. */
export async function answerShell(words: string[]): Promise<never> {
  const candidates = await completions(words, process.cwd(), process.env);
  await new Promise((done) => process.stdout.write(candidates.map((candidate) => `${candidate}\n`).join(''), done));
  process.exit(0);
}

/**
 * The completions of the last of `words`, which are the unquoted arguments after the program's name. A result of
 * `FILES` or `FOLDERS` tells the shell to complete paths itself.
 */
export async function completions(words: string[], cwd: string, env: Environment): Promise<string[]> {
  const word = words.at(-1) ?? '';
  const line = readLine(words.slice(0, -1));
  const command = commandNamed(line.name);
  const values = async (parameter: Parameter | undefined, prefix = ''): Promise<string[]> => {
    // With --host, local files and teams are irrelevant, so offer only fixed choices.
    if (!parameter || (line.flags.includes('--host') && !(parameter.schema instanceof z.ZodEnum))) return [];
    if (parameter === FOLDER) return [FOLDERS];
    if (['path', 'files', 'context', 'output', 'brief', 'cmd', 'place'].includes(parameter.key)) return [FILES];
    const folder = resolve(
      cwd,
      line.folder.replace(/^~(?=\/|$)/, (tilde) => env.HOME ?? tilde),
    );
    const id = line.positionals[command?.positional?.indexOf('id') ?? -1];
    return matching((await valuesOf(parameter, { folder, env, id }).catch(noneIfRefused)).map((each) => prefix + each));
  };
  // Drop candidates with control characters, which could send commands to the terminal.
  const matching = (candidates: string[]): string[] =>
    [...new Set(candidates)].filter((each) => each.startsWith(word) && each === plain(each) && !/[\t\n]/.test(each));
  const flags = [...optionsOf(command).keys(), '--json', '--help', ...(line.name ? [] : ['--version'])].filter(
    (flag) => !line.flags.includes(flag),
  );

  if (line.open && !line.open.filled) return values(line.open.parameter);
  if (word.startsWith('-') && !line.literal) {
    const flag = /^(--[^=]+)=/.exec(word)?.[1];
    return flag ? values(optionsOf(command).get(flag), `${flag}=`) : matching(flags);
  }
  if (line.open) return values(line.open.parameter);
  const names = line.positionals.length === 0 ? matching(wordsAfter(line.name)) : [];
  const parameter = positionalAt(command, line.positionals.length);
  if (parameter) return [...names, ...(await values(parameter))];
  return names.length > 0 || line.literal || !command ? names : matching(flags);
}

function readLine(words: string[]): Line {
  const line: Line = { name: '', positionals: [], flags: [], open: null, folder: '.', literal: false };
  for (const word of words) {
    const isOption = !line.literal && /^-./.test(word);
    if (line.open && !(line.open.filled && isOption)) {
      const { parameter } = line.open;
      if (parameter === FOLDER) line.folder = word;
      line.open = parameter.isList ? { parameter, filled: true } : null;
    } else if (isOption) {
      const parameter = optionsOf(commandNamed(line.name)).get(word);
      line.open = parameter && !(parameter.schema instanceof z.ZodBoolean) ? { parameter, filled: false } : null;
      line.flags.push(word.replace(/=.*/s, ''));
      line.literal = word === '--';
      if (/^-C./.test(word)) line.folder = word.slice(2);
    } else if (line.positionals.length === 0 && wordsAfter(line.name).includes(word)) {
      line.name = `${line.name} ${word}`.trim();
    } else line.positionals.push(word);
  }
  return line;
}

function commandNamed(name: string): Command | undefined {
  return commandList().find((command) => command.name === name);
}

/** The subcommands of `name`, or the top-level commands if `name` is empty. Only the operator's are listed. */
function wordsAfter(name: string): string[] {
  const start = name ? `${name} ` : '';
  return commandList()
    .filter((command) => command.callers !== 'agent' && command.name.startsWith(start))
    .flatMap((command) => command.name.slice(start.length).split(' ', 1));
}

function optionsOf(command: Command | undefined): Map<string, Parameter> {
  const own = parametersOf(command)
    .filter(({ key }) => !command?.positional?.includes(key))
    .map((each) => [flagOf(each.key), each] as const);
  return new Map<string, Parameter>([...own, ['-C', FOLDER], ['--host', HOST]]);
}

function positionalAt(command: Command | undefined, index: number): Parameter | undefined {
  const keys = command?.positional ?? [];
  const parameter = parametersOf(command).find(({ key }) => key === keys[Math.min(index, keys.length - 1)]);
  return index < keys.length || parameter?.isList ? parameter : undefined;
}

function parametersOf(command: Command | undefined): Parameter[] {
  return Object.entries<z.core.$ZodType>(command?.input.shape ?? {}).map(([key, schema]) => unwrap(key, schema));
}

function unwrap(key: string, schema: z.core.$ZodType): Parameter {
  const isList = schema instanceof z.ZodArray;
  if (!(isList || schema instanceof z.ZodOptional || schema instanceof z.ZodDefault)) return { key, schema, isList };
  const inner = unwrap(key, schema.unwrap());
  return { ...inner, isList: isList || inner.isList };
}

/** Offers no completions after a `Refusal` error. Running the command will report the error. */
function noneIfRefused(error: unknown): string[] {
  if (error instanceof Refusal) return [];
  throw error;
}

/** A command's parameter. For a list, `schema` is the schema of one item. */
type Parameter = { key: string; schema: z.core.$ZodType; isList: boolean };

/** `id` is the task or decision id that the operator has already typed, if any. */
type Context = { folder: string; env: Environment; id: string | undefined };

type Question = (connection: Connection) => Promise<string[]>;

/** How long completion waits for the supervisor. The shell's prompt is frozen meanwhile. */
const PATIENCE_MS = 3000;

/** The values that a parameter can take. Agent names and ids need a running supervisor. */
export async function valuesOf(parameter: Parameter, { folder, env, id }: Context): Promise<string[]> {
  const { key, schema } = parameter;
  if (schema instanceof z.ZodEnum) return schema.options.map(String);
  const root = projectRoot(folder, env);
  if (['role', 'roles', 'chair'].includes(key))
    return loadRoles(root, env, readRoleOverrides(root)).roles.map(({ name }) => name);
  if (key === 'skills') return loadSkills(root, env).skills.map(({ name }) => name);
  if (key === 'pattern') return loadPlaybooks(root).playbooks.map(({ name }) => name);
  if (key === 'class') return Object.keys(loadRouting(root).routing.classes);
  const question = questionFor(parameter, id);
  const project = question && findProject(root, env);
  if (!project) return [];
  const asked = connectIfRunning(project, env).then((connection) =>
    connection ? question(connection).finally(() => connection.close()) : [],
  );
  return Promise.race([asked, setTimeout(PATIENCE_MS, [], { ref: false })]);
}

function questionFor({ key, schema }: Parameter, given: string | undefined): Question | null {
  const ids = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);
  const kind = kindNamedBy(schema);
  if (kind === 'team') return async (team) => (await team.call('status', {})).data.teams;
  if (key === 'of')
    return async (team) => {
      const { tasks, agents } = (await team.call('status', {})).data;
      return [...ids(tasks.filter(({ parent }) => !parent)), ...agents.map(({ name }) => name), 'day', 'unasked'];
    };
  if (kind === 'agent' || kind === 'agent-or-all') {
    const all = kind === 'agent-or-all' ? ['all'] : [];
    return async (team) => [...(await team.call('status', {})).data.agents.map(({ name }) => name), ...all];
  }
  if (key === 'choice')
    return async (team) => (await team.call('decisions', {})).data.find(({ id }) => id === given)?.options ?? [];
  if (key === 'gate')
    return async (team) =>
      (await team.call('graph', { id: given })).data.flatMap(({ gates }) => gates.map(({ name }) => name));
  if (kind === 'task') return async (team) => ids((await team.call('status', {})).data.tasks);
  if (kind === 'decision') return async (team) => ids((await team.call('decisions', {})).data);
  if (kind === 'grant') return async (team) => ids((await team.call('grants', {})).data);
  return null;
}

/** Special results that tell the shell to complete paths itself. No real candidate contains a tab. */
export const FILES = '\tfiles';
export const FOLDERS = '\tfolders';

/**
 * Bash passes words with their quotes and splits them at `=` and `:`, so the script splits the line itself. It also
 * quotes the candidates, since bash inserts them unchanged and `compgen -W` would expand them.
 */
const BASH = `# Completion of nexus-tui for bash.
_nexus_tui() {
  local line=\${COMP_LINE:0:COMP_POINT} words=() word= begun= quote= kept= char i candidate
  for ((i = 0; i < \${#line}; i++)); do
    char=\${line:i:1}
    if [[ $char == '\\' && $quote != "'" ]]; then
      i=$((i + 1))
      word+=\${line:i:1} begun=1
    elif [[ $char == "$quote" ]]; then
      quote=
    elif [[ -z $quote && $char == [\\"\\'] ]]; then
      quote=$char begun=1
    elif [[ -z $quote && $char == [[:space:]] ]]; then
      [[ -n $begun ]] && words+=("$word")
      word= begun=
    else
      word+=$char begun=1
    fi
    # Bash replaces only $2, the end of the word.
    ((i < \${#line} - \${#2})) && kept=$word
  done
  words+=("$word")
  COMPREPLY=()
  while IFS= read -r candidate; do
    case $candidate in
      $'\\tfiles') compopt -o default 2>/dev/null ;;
      $'\\tfolders') compopt -o dirnames 2>/dev/null ;;
      *)
        candidate=\${candidate:\${#kept}}
        if [[ -z $quote ]]; then
          [[ -n $candidate ]] && printf -v candidate %q "$candidate"
        elif [[ $candidate == *[\\"\\'\\\\\\$\\\`\\!]* ]]; then
          continue
        fi
        COMPREPLY+=("$candidate")
        ;;
    esac
  done < <(command nexus-tui __complete -- "\${words[@]:1}" 2>/dev/null </dev/null)
}
complete -F _nexus_tui nexus-tui`;

/** The zsh script works both when sourced and as a file named `_nexus-tui` on `fpath`. */
const ZSH = `#compdef nexus-tui
_nexus-tui() {
  local -a candidates
  candidates=(\${(f)"$(command nexus-tui __complete -- "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null </dev/null)"})
  case $candidates[1] in
    $'\\tfiles') compset -P 1 '--*='; _files ;;
    $'\\tfolders') _files -/ ;;
    *) compadd -a candidates ;;
  esac
}
if [[ $funcstack[1] == _nexus-tui ]]; then _nexus-tui "$@"; else compdef _nexus-tui nexus-tui; fi`;

const FISH = `# Completion of nexus-tui for fish.
function __nexus_tui_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l typed (commandline -ct)
    set -l word (string unescape -- "$typed"; or string trim --left --chars=\\"\\' -- "$typed")
    set -l candidates (command nexus-tui __complete -- $words "$word" 2>/dev/null </dev/null)
    switch "$candidates[1]"
        case \\tfiles
            __fish_complete_path "$typed"
        case \\tfolders
            __fish_complete_directories "$typed"
        case '*'
            string join -- \\n $candidates
    end
end
complete -c nexus-tui -e
complete -c nexus-tui -f -a '(__nexus_tui_complete)'`;

/** The scripts get all candidates from `nexus-tui __complete`, so they survive upgrades. */
export function completionScript(shell: 'bash' | 'zsh' | 'fish'): string {
  return { bash: BASH, zsh: ZSH, fish: FISH }[shell];
}
