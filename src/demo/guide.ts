import type { Ui } from '../ui/actions/ui.ts';
import type { Keymap } from '../ui/keymap.ts';
import { keyOf, LISTS } from '../ui/keymap.ts';
import type { UiState } from '../ui/store.ts';
import { latestScene, standIn, standstill } from './narration.ts';
import type { Story } from './story.ts';

const DISCLOSURE = 'DEMO: the model is scripted, so nothing is spent. All else is real.';

/** Often enough for a countdown in seconds to look even. */
const TICK_MS = 200;

/** Starts the story, keeps the banner true, and answers what the viewer leaves unanswered. */
export function guideViewer(ui: Ui, story: Story): () => void {
  const { store } = ui;
  /** How long each decision has been left alone. */
  const waited = new Map<string, number>();
  const answered = new Set<string>();
  const refused = new Set<string>();
  let shown = 0;

  /** One decision at a time, and none while the viewer may be making up their mind. */
  function countdown(state: UiState): string | null {
    const ours = (task: string | null): boolean =>
      state.view.tasks.some(({ id, goal }) => id === task && goal === story.goal);
    const decision = state.view.decisions.find((each) => ours(each.task) && standIn(each));
    const line = decision && standIn(decision);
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

/** Someone who is only trying a program out expects Ctrl-C to end it. In a dialog or a pane it keeps its meaning. */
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
