import { keep } from '../../git/keeping.ts';
import { ensureWorktree, resetWorktree } from '../../git/worktrees.ts';
import { approvalOf, previewOf, slotOf } from '../../kernel/index.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { visible } from '../../protocol/text.ts';
import { lookUpTask } from '../archive.ts';
import type { Caller } from '../commands/handler.ts';
import { requireValidConfig } from '../commands/project.ts';
import { untilLaunched } from '../runners/launch.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { screenedSnapshot } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { makeReady } from '../worktrees/ready.ts';
import { slotEnvironment } from '../worktrees/slots.ts';
import { previewPath, requireNoEdits } from './previews.ts';

export async function tryGoal(runtime: Runtime, input: Input<'try'>, caller: Caller): Promise<Answer<Data['try']>> {
  const { team, jobs } = runtime;
  const { id } = input;
  await triableCommit(team, id);
  const path = previewPath(team, id);
  const argv = input.dev ? devCommand(team, input, caller.caller) : [team.env.SHELL || '/bin/sh'];
  // The teardown after an earlier one has the same lane, and must not be cut short.
  await team.until(() => !previewOf(team.state, id)?.stopped || !slotOf(team.state, path), caller.hungUp);
  const name = await jobs.take(path, async () => {
    const earlier = previewOf(team.state, id);
    if (earlier?.stopped !== null) return open(runtime, id, argv, caller);
    if (earlier.argv?.join() === argv.join()) return earlier.name;
    throw new Refusal(
      'preview-running',
      `${earlier.name} already runs something else in ${path}. \`kill ${earlier.name}\` ends it.`,
    );
  });
  await untilLaunched(team, name, caller.hungUp);
  const port = Number(slotEnvironment(team, path).PORT);
  return {
    data: { id, name, path, port },
    text: `${name} runs in ${path}, with PORT=${port}. Edits made there join ${id} when it ends.`,
  };
}

async function open(runtime: Runtime, id: string, argv: string[], { caller, hungUp }: Caller): Promise<string> {
  const { team } = runtime;
  await team.until(() => !previewOf(team.state, id)?.process, hungUp);
  await requireNoEdits(runtime, id);
  const commit = await triableCommit(team, id);
  const checkout = team.checkout(previewPath(team, id));
  await ensureWorktree(team.checkout(), checkout.path, commit);
  await resetWorktree(checkout, commit, keepRef(team, `try-${id}`), null);
  await makeReady(runtime, checkout.path, { name: `try-${id}`, task: await lookUpTask(team, id), signal: hungUp });
  // What set-up wrote is no edit of the operator's.
  const { commit: seen } = await screenedSnapshot(team, checkout, {
    message: `Set ${id} up to be tried`,
    base: commit,
    spare: true,
  });
  if (seen !== commit) await keep(checkout, keepRef(team, `try-${id}`), seen);
  return team.decide('startPreview', { goal: id, argv, path: checkout.path, seen }, caller);
}

async function triableCommit(team: Team, id: string): Promise<string> {
  const { parent, goal, state, landed, origin, commit } = await lookUpTask(team, id);
  if (parent) throw new Refusal('not-a-goal', `${id} is a subtask. Try its goal, ${goal}.`);
  if (state !== 'done') throw new Refusal('not-done', `${id} is ${state}, and only a goal that is done can be tried.`);
  if (landed || !origin)
    throw new Refusal('already-in-checkout', `The work of ${id} is in your own checkout. Try it there.`);
  if (!commit) throw new Refusal('nothing-changed', `${id} changed nothing, so there is nothing to try.`);
  return commit;
}

function devCommand(team: Team, { id, approve }: Input<'try'>, caller: string): string[] {
  requireValidConfig(team);
  const { dev } = team.settings.config;
  if (!dev)
    throw new Refusal(
      'no-dev-command',
      'There is no dev command. Add one to .nexus/config.json, such as "dev": "npm run dev".',
    );
  const secret = team.secrets.nameIn(dev);
  if (secret)
    throw new Refusal(
      'holds-secret',
      `The dev command holds the value of ${secret}. Have it read "$${secret}" instead.`,
    );
  if (approve) team.decide('approve', { text: dev, approved: true }, caller);
  if (!approvalOf(team.state, dev))
    throw new Refusal(
      'not-approved',
      `The config's dev command is \`${visible(dev)}\`, and it runs code that agents wrote. To allow it, once: try ${id} --dev --approve`,
    );
  return ['/bin/sh', '-c', dev];
}
