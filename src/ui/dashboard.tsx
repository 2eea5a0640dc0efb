import { createRequire } from 'node:module';
import type { DecisionChange } from '../client/decisions.ts';
import type { Decision } from '../protocol/decision.ts';
import type { PaneReply } from '../protocol/panes.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { count } from '../protocol/text.ts';
import type { View } from '../protocol/view.ts';
import { notificationFor } from '../protocol/view.ts';
import { packagePath } from '../system/package.ts';
import { claimProject, type Environment, type Project } from '../system/project.ts';
import { Compositor } from '../terminal/compositor.ts';
import { Desktop } from '../terminal/desktop.ts';
import { Tty } from '../terminal/tty.ts';
import { remember } from './actions/editing.ts';
import { reviewFollower } from './actions/review.ts';
import { attempt, tell, type Ui } from './actions/ui.ts';
import { keymapOf } from './bindings.ts';
import type { Chrome } from './chrome.tsx';
import { awayDocument } from './content/away.ts';
import { editElsewhere, editFile } from './external-editor.ts';
import { inputReader } from './input.ts';
import { presenceRecorder, readLastVisit, saveHistory, seenIn } from './last-visit.ts';
import { span } from './lines.ts';
import { DirectTyping, Link } from './link.ts';
import { listOf, needsOf, takeView } from './selection.ts';
import { contextOf, createUiStore, type Store, type UiState } from './store.ts';
import { readUserConfig, type UserConfig } from './user-config.ts';

/** How long a notice stays in the footer. An error message stays until the next key press. */
const NOTICE_MS = 5000;

/** After this long without a key, the operator is taken to be away. */
const AWAY_MS = 10 * 60_000;

/** Code that runs alongside the dashboard, as the demo's narration does. Returns a function that stops it. */
type Guide = (ui: Ui) => () => void;

type Options = { project: Project; env: Environment; guide?: Guide };

/** Runs the dashboard, and starts a supervisor if necessary. Resolves on exit, with the project to switch to, if any. */
export async function openDashboard({ project, env, guide }: Options): Promise<Project | null> {
  const config = readUserConfig(env);
  const visit = readLastVisit(project);
  const link = new Link(project, env);
  try {
    // Ink loads while the supervisor starts or answers.
    const [{ view, screens }, drawing] = await Promise.all([link.first(), import('./chrome.tsx')]);
    const tty = new Tty(env);
    const store = createUiStore({
      size: tty.size,
      keymap: keymapOf(config.keys),
      banner: null,
      view,
      history: visit.history,
    });
    const document = visit.seen && awayDocument(visit.seen, view, store.getState().keymap);
    const away = document && { document, isShown: true };
    store.setState((state) => ({
      ...takeView(state, view, 0),
      screens,
      away,
      allTeams: visit.allTeams,
      folded: visit.folded,
      viewed: new Set(visit.viewed),
      look: { depth: tty.depth, theme: tty.theme },
    }));
    try {
      return await run(store, link, tty, config, drawing, { project, env, guide });
    } finally {
      tty.close();
      for (const dialog of store.getState().dialogs) if (dialog.type === 'editor') remember({ store }, dialog);
      saveHistory(project, store.getState());
    }
  } finally {
    link.close();
  }
}

function run(
  store: Store,
  link: Link,
  tty: Tty,
  config: UserConfig,
  drawing: { Chrome: typeof Chrome },
  { project, env, guide }: Options,
): Promise<Project | null> {
  let next: Project | null = null;
  const write = (output: string): void => tty.write(output);
  const compositor = new Compositor(write, tty.depth);
  const desktop = new Desktop(write, env);
  const chrome = new drawing.Chrome(store, compositor, (slots) =>
    link.panes?.show({ ...slots, depth: tty.depth, theme: tty.theme }),
  );
  const panes = (): Link['panes'] => {
    chrome.reportSlots();
    return link.panes;
  };
  const ui: Ui = {
    store,
    get supervisor() {
      return link.connection;
    },
    panes: {
      input: (agent, inputs) => panes()?.input(agent, inputs),
      browse: (agent, step) => panes()?.browse(agent, step),
    },
    copy(text) {
      desktop.copy(text);
      tell(ui, `Copied ${count(text.split('\n').length, 'line')}.`);
    },
    editElsewhere: (text) => tty.lend(() => editElsewhere(text, env)),
    editFile: (path, line) => tty.lend(() => editFile(path, line, env)),
    async diffFile(before, after) {
      const { diffFile } = await import('../git/file-changes.ts');
      return diffFile({ path: project.root, env }, before, after).catch((error) => {
        throw error instanceof Refusal ? error : new Refusal('failed', messageOf(error));
      });
    },
    highlighter: () => createRequire(import.meta.url)(packagePath('dist/highlighter.cjs')),
    startSupervisor: () => link.start(),
    runOwnCommand: (name) => link.runOwnCommand(name),
    teams: {
      // Imported lazily, since it loads execa, which would delay the first frame.
      list: async () => (await import('../client/teams.ts')).listTeams(env),
      answer: async (input) => (await import('../client/decisions.ts')).answerElsewhere(project, env, input),
      switchTo(root) {
        next = claimProject(root, env);
        tty.ended.tell();
      },
    },
    repaint: () => chrome.repaint(),
    quit: () => tty.ended.tell(),
  };
  let own = store.getState().view;
  const others = new Map<string, Decision>();
  let [seen, lastInputAt] = [seenIn(own), Date.now()];
  const onView = (latest: View): void => {
    const before = store.getState();
    own = latest;
    const view = others.size > 0 ? { ...own, decisions: [...own.decisions, ...others.values()] } : own;
    const state = takeView(before, view, Date.now());
    // A dashboard that stays open in tmux has no other way to tell that the operator has left.
    const isAway = Date.now() - lastInputAt > AWAY_MS && contextOf(state) === 'team';
    const document = isAway && awayDocument(seen, view, state.keymap);
    store.setState(document ? { ...state, away: { document, isShown: true } } : state);
    alertOperator(before.view, view, desktop, config);
  };
  onView(own);

  let following: AbortController | null = null;
  const followOthers = async ({ allTeams }: UiState): Promise<void> => {
    if (allTeams === (following !== null)) return;
    following?.abort();
    following = allTeams ? new AbortController() : null;
    others.clear();
    onView(own);
    if (!following) return;
    const { signal } = following;
    const onChange = (change: DecisionChange): void => {
      if (change.event === 'opened' && !signal.aborted) others.set(change.id, change);
      else others.delete(change.id);
      onView(own);
    };
    const onFault = (text: string): void => store.setState({ notice: span(text, 'bad') });
    await (await import('../client/decisions.ts')).followOtherTeams(project, env, onChange, onFault, signal);
  };
  attempt(ui, () => followOthers(store.getState()));

  const record = presenceRecorder(project);
  const recordPresence = (): void => {
    [seen, lastInputAt] = [seenIn(store.getState().view), Date.now()];
    attempt(ui, () => record(store.getState()));
  };
  recordPresence();

  const direct = new DirectTyping(link, tty);
  const disposers = [
    link.views.add(onView),
    link.replies.add((reply) =>
      reply.type === 'frame' ? compositor.drawPanes(reply.paint, reply.cursor) : onReply(ui, reply),
    ),
    link.connected.add((connected) => {
      const { view } = store.getState();
      // While the supervisor is disconnected, show the agents' states as unknown.
      const agents = view.agents.map((agent) =>
        connected || agent.state === 'stopped'
          ? agent
          : { ...agent, state: 'unknown' as const, tool: null, note: null },
      );
      store.setState({ connected, screens: [], position: null, view: { ...view, agents } });
      chrome.repaint();
    }),
    tty.inputs.add(inputReader(ui)),
    tty.inputs.add((inputs) => {
      const state = store.getState();
      if (contextOf(state) !== 'pane' || !state.selected.team) return;
      chrome.reportSlots();
      direct.offer(state.selected.team, inputs.at(-1));
    }),
    tty.inputs.add(recordPresence),
    () => direct.close(),
    tty.disturbed.add(() => {
      store.setState({ size: tty.size, look: { depth: tty.depth, theme: tty.theme } });
      desktop.repeatTitle();
      chrome.repaint();
    }),
    store.subscribe((state, before) => state.allTeams !== before.allTeams && attempt(ui, () => followOthers(state))),
    () => following?.abort(),
    store.subscribe(reviewFollower(ui)),
    expireNotices(store),
    () => chrome.close(),
  ];
  return new Promise<Project | null>((resolve, reject) => {
    disposers.push(
      tty.ended.add(() => resolve(next)),
      link.refused.add(reject),
    );
    if (guide) disposers.unshift(guide(ui));
  }).finally(() => {
    for (const dispose of disposers) dispose();
  });
}

function onReply(ui: Ui, reply: Exclude<PaneReply, { type: 'frame' }>): void {
  if (reply.type === 'panes') ui.store.setState({ screens: reply.agents });
  else if (reply.type === 'copy') ui.copy(reply.text);
  else if (reply.type === 'notice') ui.store.setState({ notice: span(reply.text, 'bad') });
  else if (reply.type === 'position' && reply.agent === listOf(ui.store.getState(), 'team').item?.id)
    ui.store.setState({ position: reply.position });
}

function expireNotices(store: Store): () => void {
  let timer: NodeJS.Timeout | undefined;
  const unsubscribe = store.subscribe(({ notice }, before) => {
    if (notice === before.notice) return;
    clearTimeout(timer);
    if (notice && notice.tone !== 'bad') timer = setTimeout(() => store.setState({ notice: null }), NOTICE_MS);
  });
  return () => {
    unsubscribe();
    clearTimeout(timer);
  };
}

function alertOperator(before: View, view: View, desktop: Desktop, config: UserConfig): void {
  const needs = needsOf(view);
  desktop.setTitle(`${needs.length > 0 ? `(${needs.length}) ` : ''}nexus · ${view.project.name}`);
  const call = notificationFor(view.project.name, before, { ...view, notes: [] });
  if (!call) return;
  if (config.bell) desktop.ring();
  if (config.notification !== 'off') desktop.notify(config.notification, `${call.title} · ${call.text}`);
}
