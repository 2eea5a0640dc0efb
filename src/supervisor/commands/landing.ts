import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { authorOf, ENGINES } from '../../engines/all.ts';
import { agentNamed, proofOf, proofOrNone } from '../../kernel/index.ts';
import { landingPage } from '../../protocol/landing-text.ts';
import { proofPage, proofView } from '../../protocol/proof.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { WORKER_ROLE } from '../../protocol/role.ts';
import { isOpen } from '../../protocol/task.ts';
import { isWithin } from '../../system/files.ts';
import { lookUpAgent, lookUpTask } from '../archive.ts';
import { letIn } from '../landing/finished-goal.ts';
import { landGoal } from '../landing/land.ts';
import { landingOf } from '../landing/plan.ts';
import { prune } from '../landing/prune.ts';
import { tryGoal } from '../landing/try.ts';
import { unlandGoal } from '../landing/unland.ts';
import { releaseAll } from '../worktrees/release.ts';
import type { Handlers } from './handler.ts';
import { requireStartable } from './start.ts';

export const LANDING_COMMANDS: Handlers<
  'landing' | 'proof' | 'try' | 'land' | 'unland' | 'let-in' | 'prune' | 'teardown' | 'adopt' | 'eject'
> = {
  async landing({ team }, { id, method = team.settings.config.landMethod }) {
    const data = await landingOf(team, await lookUpTask(team, id), method);
    const lines = landingPage(data).map((line) => line.map(({ text }) => text).join(''));
    return { data, text: lines.join('\n') };
  },

  async proof({ team }, { id }) {
    const goal = await lookUpTask(team, (await lookUpTask(team, id)).goal);
    const proof = proofOrNone(goal);
    if (isOpen(goal) && !proofOf(goal))
      throw new Refusal(
        'not-done',
        `${goal.id} is ${goal.state}, and has no proof yet. \`wait ${goal.id}\` waits for it to finish.`,
      );
    return { data: proofView(proof), text: proofPage(proof) };
  },

  try: tryGoal,
  land: landGoal,
  unland: unlandGoal,
  'let-in': (runtime, input, { caller }) => letIn(runtime, input, caller),
  prune: (runtime, { dryRun = false, ignored }) => prune(runtime, dryRun, ignored),
  teardown: releaseAll,

  async adopt({ team }, { id, role = WORKER_ROLE, name: wanted }, { caller }) {
    const transcript = await ENGINES.claude.conversations.find(team.environments.current, id);
    await requireStartable(team, role, [], { needs: ['adoption'] });
    const name = team.decide('adopt', { role, name: wanted, transcript }, caller);
    return {
      data: { name },
      text: `${name} continues from a copy of that conversation, and waits for you. In a git project, its files start from your last commit.`,
    };
  },

  async eject({ team }, input) {
    const { name, session, workspace, stopped } =
      (await lookUpAgent(team, input.agent)) ?? agentNamed(team.state, input.agent);
    const engine = session && authorOf(session);
    if (!session || !engine?.conversations || !(await engine.isResumable(session.transcript)))
      throw new Refusal('conversation-not-found', `${name} has no Claude Code conversation to continue.`);
    const worked = workspace && (!workspace.shared || workspace.site) && join(workspace.path, workspace.folder ?? '');
    const own = worked && existsSync(worked);
    const cwd = own ? worked : team.project.root;
    // The conversation of an agent in a place is a copy of ours, which Claude Code cannot find by its id.
    const isCopy = isWithin(session.transcript, team.project.state);
    const command = engine.conversations.plainCommand(cwd, isCopy ? session.transcript : session.id);
    const notes = [
      stopped === null && `# ${name} is still running in the same files. \`nexus-tui kill ${name}\` stops it.`,
      !own && workspace?.shared === false && '# Its worktree is gone, so this continues in your checkout.',
    ];
    return { data: { agent: name, cwd, command }, text: [command, ...notes].filter(Boolean).join('\n') };
  },
};
