import type { Decision } from '../protocol/decision.ts';
import type { Entry } from '../protocol/events.ts';
import { isOpen } from '../protocol/task.ts';
import { headline } from '../protocol/text.ts';
import type { View } from '../protocol/view.ts';
import type { ActionName } from '../ui/bindings.ts';
import type { Keymap } from '../ui/keymap.ts';
import { keyOf } from '../ui/keymap.ts';
import type { Story } from './story.ts';

// Each line fits 80 columns, since a banner that grew would resize every pane.

/** What has just happened, and the agent in whose pane it can be seen. */
export type Scene = { seq: number; text: string; agent?: string };

/** Where the story stands when it cannot go on without the viewer. Null while it can. */
export function standstill({ goal: id }: Story, view: View, keymap: Keymap): string | null {
  const key = (action: ActionName): string => keyOf(keymap, action);
  const goal = view.tasks.find((task) => task.id === id);
  if (!goal) return null;
  const over = (how: string): string => `The story is over: ${how}. Look around; ${key('quit')} leaves.`;
  if (goal.landed) return over('the goal has landed on main');
  if (goal.state === 'done') return over(`not landed (${key('land')} on ${goal.agent} lands it)`);
  if (goal.state === 'cancelled' && view.agents.some(({ task }) => task === id))
    return `You stopped ${goal.agent}. ${key('revive')} on it revives it and the story goes on; ${key('quit')} leaves.`;
  if (!isOpen(goal)) return over('the goal was not finished');
  if (view.decisions.some(({ subject, task }) => task === id && subject.type === 'gate'))
    return `A review gave no approval, and only you can waive a gate. Press ${key('longest-waiting')}.`;
  const paused = view.agents.find(({ state }) => state === 'paused');
  return paused ? `You paused ${paused.name}. ${key('resume')} on it lets it go on.` : null;
}

/** What a decision is about, and what the script would answer. Null for one that is the viewer's alone. */
export function standIn({ subject, agent, options: [choice] }: Decision): { about: string; choice: string } | null {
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

/** The latest journal entry that is worth a line. */
export function latestScene(story: Story, view: View, keymap: Keymap): Scene {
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
      const { id, agent, parent, review } = entry.record;
      if (!agentOn(id)) return null;
      if (!parent)
        return { agent, text: `The goal goes to ${agent}, a real Claude Code process, which plans the work.` };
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
        text: `${agent} said "done", but the check failed. Back it goes. Trust (key ${key('focus-trust')}) drops.`,
      };
    }
    case 'task.ended': {
      const agent = agentOn(entry.task);
      if (entry.task === story.goal && entry.state === 'done')
        return { agent, text: 'No gate is open, so the goal is ready to land.' };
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
        ? { agent: agentOn(entry.task), text: 'The boss reports. The supervisor checks the goal as a whole.' }
        : null;
    default:
      return null;
  }
}
