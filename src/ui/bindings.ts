import { FEATURE_UIS } from '../features/ui.ts';
import { COMMANDS } from '../protocol/commands.ts';
import { merge, mergeEach } from '../protocol/merge.ts';
import type { Keymap } from './keymap.ts';
import { type Binding, command, FINISHED, LISTS } from './keymap.ts';

const MOVING = [...LISTS, 'scrollback', 'reader', 'picker', 'review'] as const;

function inReview(keys: string[], help: string, hint?: string): Binding {
  return { keys, where: ['review'], help, hint };
}

const CORE = {
  'leave-pane': {
    keys: ['ctrl+]'],
    where: ['pane', 'scrollback'],
    help: 'Take the keyboard back from the agent',
    hint: 'back to the dashboard',
  },
  yes: { keys: ['y'], where: ['needs', 'confirm'], help: 'Answer yes; allow a permission once', hint: 'yes' },
  'yes-goal': { keys: ['a'], where: ['needs'], help: 'Allow a permission for this goal', hint: 'this goal' },
  'yes-project': { keys: ['A'], where: ['needs'], help: 'Allow a permission for this project', hint: 'this project' },
  'edit-rule': {
    keys: ['r'],
    where: ['needs'],
    help: 'Edit the rule that a permission would remember',
    hint: 'edit rule',
  },
  no: { keys: ['n'], where: ['needs', 'confirm'], help: 'Answer no', hint: 'no' },
  reply: {
    keys: ['e'],
    where: ['needs', 'feed'],
    help: 'Answer in your own words; comment on a plan; refuse a permission with a reason',
    hint: 'reply',
  },
  'start-goal': {
    keys: ['y'],
    where: ['feed'],
    help: 'Start a goal to fix the fault that an agent flagged',
    flagHint: 'start a goal',
  },
  'read-all': { keys: ['C'], where: ['feed'], help: 'Mark the whole feed as read', hint: 'all read' },
  'longest-waiting': { keys: ['w'], where: LISTS, help: 'Go to whoever has waited longest for you', hint: 'needs you' },
  dispatch: command('dispatch', LISTS, 'dispatch'),
  open: {
    keys: ['enter'],
    where: [...LISTS, 'picker'],
    help: 'Open the row; give the keyboard to an agent',
    hint: 'open',
  },
  'next-file': inReview([']', 'right'], 'Go to the next file', 'next file'),
  'previous-file': inReview(['[', 'left'], 'Go to the previous file, or to the overview'),
  'add-comment': inReview(['c'], 'Comment on the line or the selection; edit a comment', 'comment'),
  'next-note': inReview(['tab'], 'Go to the next note or comment in the margin', 'next note'),
  'previous-note': inReview(['shift+tab'], 'Go to the previous note'),
  viewed: inReview(['space'], 'Mark the file as viewed, and go to the next', 'viewed'),
  send: command('send', LISTS, 'mail'),
  kill: command('kill', ['team'], 'kill'),
  revive: command('revive', ['team'], 'revive'),
  land: { ...command('land', FINISHED, 'land'), help: 'Review a goal; from there, land it' },
  try: { ...command('try', FINISHED, 'try'), help: 'Open a shell in a checkout of a finished goal' },
  'let-in': { ...command('let-in', FINISHED, 'let in'), help: 'Add a held-back file to a finished goal' },
  resume: command('resume', ['team'], 'resume'),
  grid: { keys: ['g'], where: LISTS, help: 'Show several agents at once, or one', hint: 'grid' },
  graph: command('graph', LISTS, 'graph'),
  intuit: command('intuit', LISTS, 'oracle'),
  diff: command('diff', ['team', 'needs', 'feed'], 'diff'),
  trace: command('trace', ['team', 'needs', 'feed'], 'trace'),
  zoom: { keys: ['z'], where: LISTS, help: 'Toggle full screen for this pane', hint: 'zoom' },
  amend: {
    ...command('amend', FINISHED, 'amend'),
    after: 'next-note',
    help: 'Send a goal back, or amend it, with your comments',
  },
  cancel: { ...command('cancel', ['team', 'needs'], 'cancel'), help: "Cancel the row's goal, keeping its work" },
  mode: { ...command('mode', ['team', 'needs'], 'mode'), help: "Set the mode of the row's goal" },
  interrupt: command('interrupt', ['team']),
  pause: command('pause', ['team']),
  scrollback: { keys: ['s'], where: ['team'], help: "Scroll, search and copy in the agent's terminal", hint: 'scroll' },
  follow: { keys: ['f'], where: ['team'], help: 'Let the selection follow new work again' },
  'next-page': { keys: [']'], where: ['team'], help: "Show the grid's next page", hint: 'next page' },
  'previous-page': {
    keys: ['['],
    where: ['team'],
    help: "Show the grid's previous page",
  },
  'since-review': inReview(['i'], 'Show what has changed since your review, or all of it', 'since review'),
  files: inReview(['f'], 'List the files', 'files'),
  overview: inReview(['o'], 'Go to the overview'),
  'next-hunk': inReview(['}', 'J'], 'Go to the next change'),
  'previous-hunk': inReview(['{', 'K'], 'Go to the previous change'),
  select: inReview(['v'], 'Select a range of lines', 'select'),
  expand: inReview(['enter'], 'Show hidden lines, a folded file, or all of a long line or note'),
  'more-context': inReview(['='], 'Show more lines around each change'),
  'less-context': inReview(['-'], 'Show fewer lines around each change'),
  'side-by-side': inReview(['s'], 'Show the two versions side by side, or in one column'),
  'drop-hunk': inReview(['x'], 'Drop the hunk from the goal; delete a comment', 'drop'),
  'drop-file': inReview(['X'], 'Drop the file from the goal'),
  'edit-file': inReview(['e'], 'Edit the file in $EDITOR', 'edit'),
  'reload-review': inReview(['r'], 'Read the change again, as of now'),
  fold: { keys: ['_'], where: LISTS, help: 'Fold the bottom panes away, or bring them back' },
  mail: { keys: ['M'], where: LISTS, help: COMMANDS.mail.help },
  board: command('board', LISTS),
  toggle: { keys: ['space'], where: ['picker'], help: 'Turn a job on or off', hint: 'on/off' },
  grants: { keys: ['R'], where: LISTS, help: 'List remembered permissions, and revoke them' },
  autonomy: { ...command('autonomy', LISTS), help: 'Choose what agents may do without asking you' },
  away: { keys: ['W'], where: LISTS, help: 'Show what happened while you were away' },
  'all-teams': { keys: ['*'], where: LISTS, help: "Show your other teams' decisions in Needs you, or hide them" },
  teams: { keys: ['S'], where: LISTS, help: 'List your teams, and switch to another' },
  search: { keys: ['/'], where: MOVING, help: 'Filter a list; search a text or a terminal', hint: 'search' },
  'next-match': { keys: ['n'], where: ['scrollback', 'reader', 'review'], help: 'Go to the next match', hint: 'next' },
  'previous-match': { keys: ['N'], where: ['scrollback', 'reader', 'review'], help: 'Go to the previous match' },
  mark: { keys: ['v', 'space'], where: ['scrollback'], help: 'Start selecting lines', hint: 'select' },
  copy: {
    keys: ['y'],
    where: ['scrollback', 'reader', 'review'],
    help: 'Copy the selection or the text to your clipboard',
    hint: 'copy',
  },
  submit: { keys: ['enter'], where: ['editor'], help: 'Send what you typed', hint: 'send' },
  'new-line': {
    keys: ['ctrl+j', 'shift+enter', 'alt+enter'],
    where: ['editor'],
    help: 'Start a new line',
    hint: 'new line',
  },
  complete: { keys: ['tab'], where: ['editor'], help: 'Complete a role, an agent or a command', hint: 'complete' },
  snapshot: { keys: ['ctrl+s'], where: ['editor'], help: 'Include your uncommitted work in a goal, or leave it out' },
  'goal-lead': { keys: ['ctrl+r'], where: ['editor'], help: 'Give a new goal to one agent, or to a boss' },
  'goal-mode': { keys: ['ctrl+o'], where: ['editor'], help: "Cycle a new goal's mode" },
  'goal-autonomy': { keys: ['ctrl+y'], where: ['editor'], help: "Cycle a new goal's autonomy" },
  'goal-place': { keys: ['ctrl+x'], where: ['editor'], help: "Cycle a new goal's place" },
  'goal-plan': { keys: ['ctrl+p'], where: ['editor'], help: "Approve a new goal's plan first, or not" },
  'goal-pattern': { keys: ['ctrl+t'], where: ['editor'], help: "Cycle a new goal's pattern" },
  'land-method': { keys: ['ctrl+l'], where: ['editor'], help: 'Cycle the landing method' },
  'external-editor': { keys: ['ctrl+g'], where: ['editor'], help: 'Continue in $EDITOR', hint: '$EDITOR' },
  'row-up': { keys: ['up', 'k'], where: MOVING, help: 'Move up' },
  'row-down': { keys: ['down', 'j'], where: MOVING, help: 'Move down' },
  'page-up': { keys: ['pageup', 'ctrl+u'], where: MOVING, help: 'Scroll up a page' },
  'page-down': { keys: ['pagedown', 'ctrl+d'], where: MOVING, help: 'Scroll down a page' },
  top: { keys: ['home', '<'], where: MOVING, help: 'Go to the top' },
  bottom: { keys: ['end', '>', 'G'], where: MOVING, help: 'Go to the bottom' },
  'next-list': { keys: ['tab'], where: LISTS, help: 'Focus the next list' },
  'previous-list': { keys: ['shift+tab'], where: LISTS, help: 'Focus the previous list' },
  'focus-team': { keys: ['1'], where: LISTS, help: 'Focus Team' },
  'focus-needs': { keys: ['2'], where: LISTS, help: 'Focus Needs you' },
  'focus-syscalls': { keys: ['3'], where: LISTS, help: 'Focus Syscalls' },
  'focus-trust': { keys: ['4'], where: LISTS, help: 'Focus Trust' },
  'focus-oracle': { keys: ['5'], where: LISTS, help: 'Focus Oracle' },
  'focus-feed': { keys: ['6'], where: LISTS, help: 'Focus Feed' },
  up: { keys: ['U'], where: LISTS, help: 'Start the supervisor and resume its agents' },
  redraw: { keys: ['ctrl+l'], where: LISTS, help: 'Redraw the screen' },
  back: { keys: ['esc', 'ctrl+c'], where: [...MOVING, 'editor', 'confirm'], help: 'Back out one level', hint: 'back' },
  close: { keys: ['q'], where: ['scrollback', 'reader', 'picker', 'review'], help: 'Close it' },
  palette: { keys: [':'], where: LISTS, help: 'Run any command', hint: 'commands' },
  help: { keys: ['?'], where: MOVING, help: 'List the keys that work here', hint: 'help' },
  quit: { keys: ['q'], where: LISTS, help: 'Leave, with the team still running', hint: 'quit' },
} as const satisfies Record<string, Binding>;

/** Every key of the dashboard. Key handling, the footer, help, the palette, the config and the docs all use this table. */
export const BINDINGS = merge(CORE, mergeEach(FEATURE_UIS, 'bindings'));

export type ActionName = keyof typeof BINDINGS;

export function isActionName(name: string): name is ActionName {
  return Object.hasOwn(BINDINGS, name);
}

export function keymapOf(own: Partial<Record<string, readonly string[]>> = {}): Keymap {
  const table: Record<ActionName, Binding> = BINDINGS;
  const names = Object.keys(BINDINGS).filter(isActionName);
  const following = (action?: ActionName): ActionName[] => names.filter((name) => table[name].after === action);
  return following()
    .flatMap((action) => [action, ...following(action)])
    .map((action) => ({ ...BINDINGS[action], action, keys: own[action] ?? BINDINGS[action].keys }));
}
