import type { Host } from '../engines/engine.ts';
import { agentNamed, haltOf, isNearCap, isParked, needsRing, openTaskOf, ownWords, unread } from '../kernel/index.ts';
import { type Agent, OPERATOR } from '../protocol/agent.ts';
import type { Message } from '../protocol/mail.ts';
import { messageOf } from '../protocol/refusal.ts';
import { userConfigFile } from '../system/user-config-file.ts';
import type { Prompter } from './feature.ts';
import { denyWrite } from './guard.ts';
import { ALLOWING, askPermission, choiceOf } from './permissions.ts';
import { prepareWorkspace } from './runners/prepare-workspace.ts';
import { foldersOf, followGoal, originFor, treeOf } from './runners/workspace.ts';
import type { Running, Runtime } from './runtime.ts';
import type { Team } from './team.ts';
import { toolEnded } from './tool-ends.ts';

export function hostFor(runtime: Runtime, name: string, prompters: Prompter[]): Host {
  const { team, jobs, running } = runtime;
  const agent = (): Agent => agentNamed(team.state, name);
  const isAllowed = (): boolean =>
    !haltOf(team.state, agent()) && !isParked(team.state, agent()) && !agent().restart?.now;

  const along = (hook: () => string | null): string | null =>
    prompters.reduce((inner, prompter) => () => prompter.along(inner), hook)();
  const show = (fields: Partial<Running>): void => {
    Object.assign(running.get(name) ?? {}, fields);
    team.changed.tell();
  };
  /** Queues `work` behind the agent's other jobs, so that a running check can clean up first. */
  const inWorktree = <Value>(work: () => Promise<Value>): Promise<Value> => jobs.take(agent().key, work);

  return {
    sessionStarted(session, forgot) {
      const text = team.decide('sessionStarted', { agent: name, session, forgot });
      return forgot ? prompters.reduce((said, prompter) => prompter.forgot(said), text) : text;
    },
    mailForgotten: async (ids) => team.decide('forgotten', { agent: name, read: await asQueued(team, ids) }),
    ready: () => team.decide('ready', { agent: name }),
    hasMail: () => needsRing(team.state, agent()),
    hasWords: () =>
      openTaskOf(team.state, agent())?.briefed === false ||
      unread(team.state, name).some(({ from }) => from === OPERATOR),
    ownWords: (all) => ownWords(team.state, agent(), all),
    turnStarted: (typed, woken, attachment) =>
      inWorktree(async () => {
        team.decide('working', { agent: name, typed: typed !== null });
        if (typed !== null && !openTaskOf(team.state, agent())) {
          team.decide('address', { agent: name, text: typed, origin: await originFor(team, agent()) }, OPERATOR);
          await prepareWorkspace(team, agent());
        }
        await followGoal(team, agent());
        for (const prompter of prompters) await prompter.choose();
        const sent = attachment && { seal: attachment.seal, ids: attachment.ids };
        const text = along(() => team.decide('turnStarted', { agent: name, typed, woken, attachment: sent }));
        if (attachment) running.get(name)?.attacher?.sent(attachment);
        return text;
      }),
    async toolStarting({ tool, writes, bySubagent }, dropped) {
      await team.until(() => !agent().paused && isAllowed(), dropped);
      if (dropped.aborted) return 'The call was interrupted.';
      if (agent().stopped !== null) return 'You have been stopped. End your turn.';
      if (!bySubagent && agent().activity !== 'working')
        await inWorktree(async () => team.decide('working', { agent: name }));
      show({ tool });
      if (writes === null) return null;
      const trusted = [userConfigFile(team.env), ...team.features.flatMap(({ prompts }) => prompts?.files(team) ?? [])];
      const [, ...extraFolders] = foldersOf(team, agent().workspace?.site);
      return denyWrite(team.project, team.state, agent(), writes, trusted, extraFolders);
    },
    progressed: (progress) => show({ progress: { ...progress, task: agent().task } }),
    toolEnded: (end) => toolEnded(runtime, name, end),
    toolsFinished() {
      show({ tool: null, usedTools: true });
      return along(() => team.decide('toolsFinished', { agent: name }));
    },
    isTurnOver: () =>
      agent().stopped !== null || (agent().activity === 'idle' && Boolean(openTaskOf(team.state, agent())?.submission)),
    turnEnded: (end) =>
      inWorktree(async () => {
        show({ tool: null });
        team.reloadConfig();
        try {
          return team.decide('turnEnded', {
            agent: name,
            ...end,
            attaches: Boolean(running.get(name)?.attacher),
            tree: await treeOf(team, agent()),
          });
        } catch (error) {
          team.decide('turnCut', {
            agent: name,
            reason: 'ended its turn, but its files cannot be read',
            detail: messageOf(error),
          });
          return null;
        }
      }),
    turnCut(reason, detail) {
      show({ tool: null });
      team.decide('turnCut', { agent: name, reason, detail });
    },
    askPermission: (prompt, closed) => askPermission(runtime, name, prompt, closed),
    async refused(prompt) {
      // Withdraw the question when the agent's process exits, since only that process could use the approval.
      const ended = new AbortController();
      void running.get(name)?.pane.exited.then(() => ended.abort());
      const text = `Auto mode refused a tool call by ${name}: ${prompt.text}`;
      const id = team.decide('permissionAsked', { agent: name, ...prompt, text, refused: true });
      if (id === false) return false;
      const choice = id === null ? 'yes' : await choiceOf(team, id, ended.signal);
      team.decide('refusalSettled', { agent: name, call: prompt.text, choice });
      return choice !== null && ALLOWING.includes(choice);
    },
    askQuestion: (prompt, closed) => choiceOf(team, team.decide('dialogOpened', { agent: name, ...prompt }), closed),
    needsPane: (text) => team.decide('needsPane', { agent: name, text }),
    outage(outage) {
      show({ tool: null });
      team.decide('outage', { agent: name, ...outage });
    },
    measured({ costUsd, tokens, cached, windows = [], contextPercent = running.get(name)?.contextPercent ?? null }) {
      show({ contextPercent });
      if (costUsd !== 0 || tokens > 0)
        team.decide('spent', { agent: name, costUsd, tokens, ...(cached && { cached }), contextPercent });
      if (windows.length > 0) team.decide('windowsMeasured', { windows });
    },
    isNearCap: () => isNearCap(team.state, team.settings.config, agent(), Date.now()),
    ranOn: () => team.decide('ranOn', { agent: name }),
    async untilAllowed(dropped) {
      await team.until(() => isAllowed() && agent().stopped === null, dropped);
    },
    stirred: () => team.changed.tell(),
  };
}

/** Reads messages from the journal, because the state drops a message's text once it is delivered. */
async function asQueued({ journal }: Team, ids: string[]): Promise<Message[]> {
  const messages: Message[] = [];
  if (ids.length === 0) return messages;
  for await (const entry of journal.about(...ids))
    if (entry.type === 'mail.queued' && ids.includes(entry.message.id)) messages.push(entry.message);
  return messages;
}
