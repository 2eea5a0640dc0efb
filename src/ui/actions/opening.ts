import { teamState } from '../../client/team-state.ts';
import { allowedBy } from '../../protocol/decision.ts';
import { type Intuition, intuitionText } from '../../protocol/oracle.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { clock, memberDocument, prose, timeline } from '../content/documents.ts';
import { column, type Line, paragraphs, span } from '../lines.ts';
import { hasTerminal, listOf, selectAgent, selectedTask } from '../selection.ts';
import { confirm, dismiss, pick, read, report, type Ui } from './ui.ts';

/** Handles Enter on a row of any list except "Needs you". */
export async function openRow(ui: Ui): Promise<void> {
  const state = ui.store.getState();
  const member = state.focus === 'team' && listOf(state, 'team').item;
  const call = state.focus === 'syscalls' && listOf(state, 'syscalls').item;
  const standing = state.focus === 'trust' && listOf(state, 'trust').item;
  const intuition = state.focus === 'oracle' && listOf(state, 'oracle').item;
  if (member && member.agent.state === 'stopped') read(ui, member.id, memberDocument(member).slice(1));
  else if (member) enterPane(ui, member.id);
  else if (call) read(ui, `${call.caller} ${call.name}`, await entryDocument(ui, call.seq));
  else if (standing) read(ui, standing.role, prose((await ui.supervisor.call('trust', { role: standing.role })).text));
  else if (intuition) await showIntuition(ui, intuition.question, intuition);
}

export function enterPane(ui: Ui, name: string): void {
  const state = ui.store.getState();
  const agent = state.view.agents.find((agent) => agent.name === name);
  if (!agent) throw new Refusal('agent-not-found', `There is no agent named ${name}.`);
  if (!hasTerminal(state, agent)) throw new Refusal('no-screen', `${name} has no terminal now: it is ${agent.state}.`);
  ui.store.setState({ ...selectAgent(state, name), typing: true, notice: null });
}

/** Shows an answer from the oracle, which searches the team's history, with the events it cites. */
export async function showIntuition(ui: Ui, question: string, intuition: Intuition): Promise<void> {
  const { confidence, files, evidenceIds } = intuition;
  const evidence = await Promise.all(
    // Show only journal entries. The other evidence ids are commits.
    evidenceIds
      .filter((id) => /^e\d+$/.test(id))
      .map(async (id) => [[], [span(`Evidence ${id}`, 'key')], ...(await entryDocument(ui, Number(id.slice(1))))]),
  );
  read(ui, `Oracle · ${confidence}`, [
    ...paragraphs(question.trimEnd(), 'strong'),
    [],
    ...prose(intuitionText(intuition)),
    ...(files.length > 0 ? [[], [span('Files  ', 'dim'), span(files.join(', '))]] : []),
    ...evidence.flat(),
  ]);
}

export async function showTrace(ui: Ui): Promise<void> {
  const task = taskInFocus(ui);
  const id = ui.store.getState().view.tasks.find(({ id }) => id === task)?.goal ?? task;
  read(ui, `Trace of ${id}`, timeline((await ui.supervisor.call('trace', { id })).text));
}

export async function showMail(ui: Ui): Promise<void> {
  const { data } = await ui.supervisor.call('mail', {});
  const choices = data.toReversed().map(({ id, at, from, to, state, text }) => ({
    line: [
      span(`${clock(at)} `, 'dim'),
      ...column(`${from} → ${to}`, 24, 'accent'),
      ...column(` ${state}`, 11, state === 'bounced' ? 'bad' : state === 'held' || state === 'queued' ? 'warn' : 'dim'),
      span(headline(text, 200)),
    ],
    open: async () => read(ui, `Thread of ${id}`, prose((await ui.supervisor.call('mail', { thread: id })).text)),
  }));
  pick(ui, 'Mail', choices, {
    empty: 'No mail yet. What you and the agents send each other is listed here, with its delivery status.',
  });
}

export async function showBoard(ui: Ui): Promise<void> {
  const { data } = await ui.supervisor.call('board', {});
  const choices = data.toReversed().map(({ id, at, kind, author, title }) => ({
    line: [
      span(`${clock(at)} `, 'dim'),
      ...column(id, 5, 'dim'),
      ...column(kind, 8),
      ...column(author, 18, 'accent'),
      span(` ${headline(title, 200)}`),
    ],
    open: async () => read(ui, `Board · ${id}`, prose((await ui.supervisor.call('board', { id })).text)),
  }));
  pick(ui, 'Board', choices, {
    empty: 'Nothing yet. The plans, reviews and reports that agents post are listed here.',
  });
}

export async function showGrants(ui: Ui): Promise<void> {
  const { data } = await ui.supervisor.call('grants', {});
  const choices = data.map(({ id, goal, ...grant }) => ({
    line: [...column(goal ? `goal ${goal}` : 'project', 10, 'dim'), span(headline(allowedBy(grant), 200))],
    open: () =>
      confirm(ui, `Revoke ${id}?`, `It allows ${allowedBy(grant)}`, async () => {
        dismiss(ui);
        await report(ui, 'grants revoke', { id });
        await showGrants(ui);
      }),
  }));
  pick(ui, 'Remembered permissions: open one to revoke it', choices, {
    empty: 'None yet. Permissions that you grant for a whole goal or project appear here.',
  });
}

export function taskInFocus(ui: Ui): string {
  const id = selectedTask(ui.store.getState());
  if (!id) throw new Refusal('no-task', 'This row has no task. Select an agent that has one.');
  return id;
}

async function entryDocument(ui: Ui, seq: number): Promise<Line[]> {
  return prose((await ui.supervisor.call('log', { seq })).text);
}

export async function showTeams(ui: Ui): Promise<void> {
  const here = ui.store.getState().view.project.root;
  const choices = (await ui.teams.list()).map((team) => ({
    line: [
      ...column(headline(team.name, 24), 26, team.root === here ? 'dim' : 'accent'),
      ...column(headline(teamState(team), 200), 28, team.needsYou > 0 ? 'warn' : 'plain'),
      span(` ${headline(team.root, 200)}`, 'dim'),
    ],
    open: () => (team.root === here ? dismiss(ui) : ui.teams.switchTo(team.root)),
  }));
  pick(ui, 'Your teams: open one to switch', choices);
}
