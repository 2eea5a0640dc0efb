import { FEATURE_UIS } from '../../features/ui.ts';
import { merge, mergeEach } from '../../protocol/merge.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { ActionName } from '../bindings.ts';
import { AWAY_TITLE } from '../content/away.ts';
import { choicesOf } from '../content/dialogs.ts';
import { helpDocument } from '../content/hints.ts';
import type { Action } from '../feature.ts';
import { layoutOf } from '../layout.ts';
import { paragraphs, textOf } from '../lines.ts';
import { OVERVIEW } from '../review/review.ts';
import { listOf, selectedNeed } from '../selection.ts';
import type { Dialog, Editor } from '../store.ts';
import { answerWith, editRule, goToLongestWaiting, openNeed, reply, startFlagged } from './answering.ts';
import { dropFile, dropHere, editFile, promptComment, promptSendBack } from './commenting.ts';
import { complete, submit, typeText, writeElsewhere } from './editing.ts';
import { onFinishedGoal, pickHeldFile, stepToLanding, tryInPane } from './landing.ts';
import {
  ALL_THE_WAY,
  back,
  browse,
  cycleFocus,
  findMatch,
  focus,
  move,
  page,
  promptSearch,
  turnPage,
} from './moving.ts';
import { openRow, showBoard, showGrants, showMail, showTeams, showTrace, taskInFocus } from './opening.ts';
import { promptCommand, WARNINGS } from './palette.ts';
import { chooseNext, promptGoal, promptMail, promptOracle } from './prompts.ts';
import { currentReview, openReview, reloadReview, showFile, updateReview } from './review.ts';
import {
  changeContext,
  copyFromReview,
  expand,
  goToHunk,
  goToNote,
  pickFile,
  toggleSplit,
  toggleViewed,
  turnFile,
} from './review-moving.ts';
import { confirmCancel, pickAutonomy, pickMode, showGraph } from './steering.ts';
import { amend, confirm, dismiss, read, report, tell, type Ui } from './ui.ts';

const FEATURE_ACTIONS = mergeEach(FEATURE_UIS, 'actions');

const CORE: Record<Exclude<ActionName, keyof typeof FEATURE_ACTIONS>, Action> = {
  'leave-pane': (ui) => {
    if (ui.store.getState().position) browse(ui, { type: 'leave' });
    ui.store.setState({ typing: false });
  },
  yes: (ui) => {
    const dialog = topDialog(ui);
    if (dialog?.type !== 'confirm') return answerWith(ui, 'yes', 'yes');
    dismiss(ui);
    return dialog.run();
  },
  'yes-goal': (ui) => answerWith(ui, 'yes-goal', 'goal'),
  'yes-project': (ui) => answerWith(ui, 'yes-project', 'project'),
  no: (ui) => (topDialog(ui) ? dismiss(ui) : answerWith(ui, 'no', 'no')),
  reply,
  'edit-rule': editRule,
  'start-goal': startFlagged,
  'read-all': async (ui) => void (await ui.supervisor.call('inbox', {})),
  'longest-waiting': goToLongestWaiting,
  dispatch: promptGoal,
  open: (ui) => {
    const dialog = topDialog(ui);
    if (dialog?.type === 'picker') return choicesOf(dialog)[dialog.index]?.open();
    const state = ui.store.getState();
    if (layoutOf(state).text === 'welcome' && state.focus === 'team' && !state.view.autonomy) return pickAutonomy(ui);
    return selectedNeed(state) ? openNeed(ui) : openRow(ui);
  },
  send: (ui) => promptMail(ui),
  kill: (ui) => {
    const agent = agentInFocus(ui);
    confirm(ui, `Kill ${agent}?`, WARNINGS.kill, async () => {
      await ui.supervisor.call('kill', { agent });
      tell(ui, `Killed ${agent}. Its work is kept.`);
    });
  },
  revive: onAgent('revive'),
  land: onFinishedGoal(stepToLanding),
  try: onFinishedGoal((ui, id) => tryInPane(ui, { id })),
  'let-in': onFinishedGoal(pickHeldFile),
  resume: onAgent('resume'),
  grid: (ui) => ui.store.setState(({ grid }) => ({ grid: !grid, zoom: false, focus: 'team' })),
  graph: (ui) => showGraph(ui),
  amend: onFinishedGoal(promptSendBack),
  cancel: confirmCancel,
  mode: pickMode,
  intuit: promptOracle,
  diff: (ui) => openReview(ui, taskInFocus(ui), 'files'),
  trace: showTrace,
  zoom: (ui) => ui.store.setState(({ zoom }) => ({ zoom: !zoom })),
  interrupt: onAgent('interrupt'),
  pause: onAgent('pause'),
  scrollback: (ui) => browse(ui, { type: 'move', lines: 0 }),
  follow: (ui) => {
    ui.store.setState({ following: true });
    tell(ui, 'The selection follows new work.');
  },
  'next-page': (ui) => turnPage(ui, 1),
  'previous-page': (ui) => turnPage(ui, -1),
  fold: (ui) => ui.store.setState(({ folded }) => ({ folded: !folded })),
  'next-file': (ui) => turnFile(ui, 1),
  'previous-file': (ui) => turnFile(ui, -1),
  'next-note': (ui) => goToNote(ui, 1),
  'previous-note': (ui) => goToNote(ui, -1),
  'next-hunk': (ui) => goToHunk(ui, 1),
  'previous-hunk': (ui) => goToHunk(ui, -1),
  'add-comment': promptComment,
  viewed: toggleViewed,
  'since-review': (ui) => reloadReview(ui, !currentReview(ui).changes.sinceReview),
  'reload-review': (ui) => reloadReview(ui),
  files: pickFile,
  overview: (ui) => showFile(ui, OVERVIEW),
  select: (ui) => updateReview(ui, { anchor: currentReview(ui).anchor === null ? currentReview(ui).cursor : null }),
  expand,
  'more-context': (ui) => changeContext(ui, 1),
  'less-context': (ui) => changeContext(ui, -1),
  'side-by-side': toggleSplit,
  'drop-hunk': dropHere,
  'drop-file': dropFile,
  'edit-file': editFile,
  mail: showMail,
  board: showBoard,
  toggle: (ui) => {
    const dialog = topDialog(ui);
    return dialog?.type === 'picker' ? choicesOf(dialog)[dialog.index]?.toggle?.() : undefined;
  },
  grants: showGrants,
  autonomy: pickAutonomy,
  away: (ui) => read(ui, AWAY_TITLE, ui.store.getState().away?.document ?? paragraphs('Nothing happened.', 'dim')),
  'all-teams': (ui) => {
    const allTeams = !ui.store.getState().allTeams;
    ui.store.setState({ allTeams });
    tell(ui, allTeams ? 'Needs you shows all your teams.' : 'Needs you shows only this team.');
  },
  teams: showTeams,
  search: promptSearch,
  'next-match': (ui) => findMatch(ui, 1),
  'previous-match': (ui) => findMatch(ui, -1),
  mark: (ui) => browse(ui, { type: 'mark' }),
  copy: (ui) => {
    const dialog = topDialog(ui);
    if (dialog?.type === 'reader') ui.copy(dialog.document.map(textOf).join('\n'));
    else if (ui.store.getState().review) copyFromReview(ui);
    else browse(ui, { type: 'copy' });
  },
  submit: inEditor(submit),
  'new-line': inEditor((ui, editor) => typeText(ui, editor, '\n')),
  complete: inEditor(complete),
  snapshot: inEditor((ui, { snapshot }) => amend(ui, 'editor', { snapshot: snapshot === null ? null : !snapshot })),
  'goal-lead': inEditor((ui, editor) => chooseNext(ui, editor, 'lead')),
  'goal-mode': inEditor((ui, editor) => chooseNext(ui, editor, 'mode')),
  'goal-autonomy': inEditor((ui, editor) => chooseNext(ui, editor, 'autonomy')),
  'goal-place': inEditor((ui, editor) => chooseNext(ui, editor, 'on')),
  'goal-plan': inEditor((ui, editor) => chooseNext(ui, editor, 'plan')),
  'goal-pattern': inEditor((ui, editor) => chooseNext(ui, editor, 'pattern')),
  'land-method': inEditor((_, editor) => editor.prompt.nextMethod?.(editor)),
  'external-editor': inEditor(writeElsewhere),
  'row-up': (ui) => move(ui, -1),
  'row-down': (ui) => move(ui, 1),
  'page-up': (ui) => page(ui, -1),
  'page-down': (ui) => page(ui, 1),
  top: (ui) => move(ui, -ALL_THE_WAY),
  bottom: (ui) => move(ui, ALL_THE_WAY),
  'next-list': (ui) => cycleFocus(ui, 1),
  'previous-list': (ui) => cycleFocus(ui, -1),
  'focus-team': (ui) => focus(ui, 'team'),
  'focus-needs': (ui) => focus(ui, 'needs'),
  'focus-syscalls': (ui) => focus(ui, 'syscalls'),
  'focus-trust': (ui) => focus(ui, 'trust'),
  'focus-oracle': (ui) => focus(ui, 'oracle'),
  'focus-feed': (ui) => focus(ui, 'feed'),
  up: (ui) => ui.startSupervisor(),
  redraw: (ui) => ui.repaint(),
  back,
  close: back,
  palette: (ui) => promptCommand(ui, (action) => runAction(ui, action)),
  help: (ui) => read(ui, 'Keys', helpDocument(ui.store.getState())),
  quit: (ui) => ui.quit(),
};

const ACTIONS: Record<ActionName, Action> = merge(CORE, FEATURE_ACTIONS);

export function runAction(ui: Ui, name: ActionName): Promise<void> | void {
  return ACTIONS[name](ui, FEATURE_UIS);
}

function topDialog(ui: Ui): Dialog | undefined {
  return ui.store.getState().dialogs.at(-1);
}

function inEditor(action: (ui: Ui, editor: Editor) => Promise<void> | void): Action {
  return (ui) => {
    const dialog = topDialog(ui);
    return dialog?.type === 'editor' ? action(ui, dialog) : undefined;
  };
}

function onAgent(command: 'revive' | 'resume' | 'pause' | 'interrupt'): Action {
  return (ui) => report(ui, command, { agent: agentInFocus(ui) });
}

function agentInFocus(ui: Ui): string {
  const { item } = listOf(ui.store.getState(), 'team');
  if (!item) throw new Refusal('no-agents', 'No agent is selected.');
  return item.id;
}
