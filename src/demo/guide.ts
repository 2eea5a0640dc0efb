import type { Decision } from '../protocol/decision.ts';
import type { Entry } from '../protocol/events.ts';
import { isOpen } from '../protocol/task.ts';
import { headline } from '../protocol/text.ts';
import type { View } from '../protocol/view.ts';
import type { Ui } from '../ui/actions/ui.ts';
import type { ActionName } from '../ui/bindings.ts';
import { type Keymap, keyOf, LISTS } from '../ui/keymap.ts';
import type { UiState } from '../ui/store.ts';
import type { Story } from './story.ts';

const DISCLOSURE = 'DEMO: the model is scripted, so nothing is spent. All else is real.';

/** How often the banner is updated: often enough for a countdown to tick evenly. */
const TICK_MS = 200;

/** Starts the demo's story, updates the banner, and answers decisions that the viewer leaves unanswered. */
export function guideViewer(ui: Ui, story: Story): () => void {
  const { store } = ui;
  /** How long each decision has gone unanswered, in milliseconds. */
  const waited = new Map<string, number>();
  const answered = new Set<string>();
  const refused = new Set<string>();
  let shown = 0;

  /** Counts down to answering a decision for an idle viewer. Returns the banner's text. */
  function countdown(state: UiState): string | null {
    const ours = (task: string | null): boolean =>
      state.view.tasks.some(({ id, goal }) => id === task && goal === story.goal);
    const decision = state.view.decisions.find((each) => ours(each.task) && scriptedAnswer(each));
    const line = decision && scriptedAnswer(decision);
    if (!decision || !line || !state.connected) return null;
    const { id } = decision;
    const key = keyOf(state.keymap, 'longest-waiting');
    if (refused.has(id)) return `${line.about}. Press ${key} to answer.`;
    if (answered.has(id)) return `${line.about}. The script answers "${line.choice}".`;
    if (state.focus === 'needs' || state.typing || state.dialogs.length > 0) {
      waited.delete(id);
      return `${line.about}. The script holds its answer while you are busy.`;
    }
    const left = story.pace.graceMs - (waited.get(id) ?? 0);
    waited.set(id, (waited.get(id) ?? 0) + TICK_MS);
    if (left <= 0) {
      answered.add(id);
      story.run(story.answer(id, line.choice).then((taken) => taken || refused.add(id)));
    }
    return `${line.about}. Press ${key}, or the script answers "${line.choice}" in ${Math.ceil(left / 1000)} s.`;
  }

  function tick(): void {
    if (story.ended.aborted) ui.quit();
    const state = store.getState();
    const { view, keymap } = state;
    const scene = latestScene(story, view, keymap);
    const banner = `${DISCLOSURE}\n${countdown(state) ?? standstill(story, view, keymap) ?? scene.text}`;
    if (banner !== state.banner) store.setState({ banner });
    if (
      scene.seq > shown &&
      scene.agent &&
      state.following &&
      !state.typing &&
      !state.position &&
      state.dialogs.length === 0
    )
      store.setState({ selected: { ...state.selected, team: scene.agent } });
    shown = scene.seq;
  }

  store.setState(({ keymap }) => ({ keymap: leavingOnCtrlC(keymap) }));
  story.follow(ui.supervisor);
  story.run(story.begin());
  const unsubscribe = store.subscribe(({ connected }, before) => {
    if (connected && !before.connected) story.follow(ui.supervisor);
  });
  const timer = setInterval(tick, TICK_MS);
  tick();
  return () => {
    story.end();
    clearInterval(timer);
    unsubscribe();
  };
}

/** Makes Ctrl-C quit the demo, as a new user would expect. In a dialog or a pane it keeps its usual meaning. */
function leavingOnCtrlC(keymap: Keymap): Keymap {
  return keymap.flatMap((binding) => {
    const { action, keys, where } = binding;
    if (action === 'quit') return { ...binding, keys: [...keys, 'ctrl+c'], help: 'Leave the demo, and delete it' };
    if (action !== 'back' || !keys.includes('ctrl+c')) return binding;
    const isList = (context: (typeof where)[number]): boolean => LISTS.some((list) => list === context);
    return [
      { ...binding, keys: keys.filter((key) => key !== 'ctrl+c'), where: where.filter(isList) },
      { ...binding, where: where.filter((context) => !isList(context)) },
    ];
  });
}

// Each line of the demo's banner fits 80 columns, since a taller banner would resize every pane.

/** A line of narration about what just happened, and the agent whose pane shows it. */
type Scene = { seq: number; text: string; agent?: string };

/** The banner's text if the demo has ended or cannot go on without the viewer, and otherwise null. */
function standstill({ goal: id }: Story, view: View, keymap: Keymap): string | null {
  const key = (action: ActionName): string => keyOf(keymap, action);
  const goal = view.tasks.find((task) => task.id === id);
  if (!goal) return null;
  const over = (how: string): string => `The story is over: ${how}. Look around; ${key('quit')} leaves.`;
  if (goal.landed) return over('the goal has landed on main');
  if (goal.state === 'done') return over(`not landed (${key('land')} on ${goal.agent} lands it)`);
  if (goal.state === 'cancelled' && view.agents.some(({ task }) => task === id))
    return `You stopped ${goal.agent}. ${key('revive')} on its row revives it; ${key('quit')} leaves.`;
  if (!isOpen(goal)) return over('the goal was not finished');
  if (view.decisions.some(({ subject, task }) => task === id && subject.type === 'gate'))
    return `A review gave no approval, and only you can waive a gate. Press ${key('longest-waiting')}.`;
  const paused = view.agents.find(({ state }) => state === 'paused');
  return paused ? `You paused ${paused.name}. ${key('resume')} on its row resumes it.` : null;
}

/** A decision's description and the script's answer to it. Returns null if only the viewer may answer. */
function scriptedAnswer({ subject, agent, options: [choice] }: Decision): { about: string; choice: string } | null {
  const about: Partial<Record<typeof subject.type, string>> = {
    permission: `${agent} needs permission`,
    ask: `${agent} has a question`,
    reply: `${agent} waits for you`,
    exit: `${agent} has exited`,
    landing: 'Ready to land',
  };
  const text = about[subject.type];
  return text && choice ? { about: text, choice } : null;
}

function latestScene(story: Story, view: View, keymap: Keymap): Scene {
  for (const entry of story.journal.toReversed()) {
    const scene = sceneOf(entry, story, view, keymap);
    if (scene) return { seq: entry.seq, ...scene };
  }
  return { seq: 0, text: 'A small shop is about to get a goal. Just watch, or join in: every key works.' };
}

function sceneOf(entry: Entry, story: Story, view: View, keymap: Keymap): Omit<Scene, 'seq'> | null {
  const key = (action: ActionName): string => keyOf(keymap, action);
  const agentOn = (id: string): string | undefined =>
    view.tasks.find((task) => task.id === id && task.goal === story.goal)?.agent;
  switch (entry.type) {
    case 'task.created': {
      const { id, agent, parent, review, source } = entry.record;
      if (!agentOn(id)) return null;
      if (!parent)
        return { agent, text: `The goal goes to ${agent}, a real Claude Code process, which plans the work.` };
      if (source === 'gate' && !review)
        return { agent, text: `The proof planted a fault, and ${agent}'s test missed it: it asserts nothing.` };
      if (review)
        return { agent, text: `The gate: ${agent} must approve this commit. ${key('graph')} shows the graph.` };
      return { agent, text: `${agent} starts in a worktree of its own. ${key('grid')} toggles the grid of agents.` };
    }
    case 'mail.queued': {
      const { from, to, type } = entry.message;
      if (type !== 'question' || from === 'operator') return null;
      return {
        agent: to,
        text: `${from} mails ${to} a question. ${key('mail')} lists the mail, ${key('focus-syscalls')} the syscalls.`,
      };
    }
    case 'task.judged': {
      const agent = agentOn(entry.task);
      if (!agent || entry.verdict !== 'refuted') return null;
      return {
        agent,
        text: `${agent} said "done", but the check failed. It must retry. Trust (key ${key('focus-trust')}) drops.`,
      };
    }
    case 'task.ended': {
      const agent = agentOn(entry.task);
      if (entry.task === story.goal && entry.state === 'done')
        return { agent, text: 'The tests prove the change and no gate is open, so the goal is ready to land.' };
      const retried = story.entries('task.returned').some(({ task }) => task === entry.task);
      if (!agent || entry.verification !== 'passed' || !retried) return null;
      return { text: `This time ${agent}'s work passes the check, and is merged.` };
    }
    case 'oracle.answered': {
      const fixer = agentOn(/fixed in (t\d+)/.exec(entry.intuition.answer)?.[1] ?? '');
      if (!fixer || entry.caller === 'operator') return null;
      return {
        agent: entry.caller,
        text: `${entry.caller} hits the error that ${fixer} hit. The oracle (key ${key('focus-oracle')}) mails it the fix.`,
      };
    }
    case 'decision.answered': {
      const asked = story.entries('decision.opened').find(({ decision }) => decision.id === entry.id)?.decision;
      if (!asked?.agent || asked.kind === 'landing' || !agentOn(asked.task ?? '')) return null;
      return { text: `${asked.agent} gets its answer: "${headline(entry.choice, 40)}".` };
    }
    case 'task.closed':
      return entry.task === story.goal
        ? {
            agent: agentOn(entry.task),
            text: 'The boss reports. The supervisor checks the whole goal, then tests its tests.',
          }
        : null;
    default:
      return null;
  }
}
