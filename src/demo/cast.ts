import type { Puppet } from '../engines/scripted/model.ts';
import { Actor, OffScript } from './actor.ts';
import { playBoss } from './parts/boss.ts';
import { playDiscount } from './parts/discount.ts';
import { playReview } from './parts/review.ts';
import { playShipping } from './parts/shipping.ts';
import { playTax } from './parts/tax.ts';
import type { Story } from './story.ts';

/** A part ends with its closing, so it settles only if the supervisor did not accept that. */
const PARTS = new Map<string, (actor: Actor) => Promise<void>>([
  ['boss', playBoss],
  ['discount', playDiscount],
  ['shipping', playShipping],
  ['tax', playTax],
  ['typescript-expert', playReview],
]);

/** Speaks for one agent until the demo ends. One that the viewer started has no part, and only says so. */
export async function perform(puppet: Puppet, story: Story): Promise<void> {
  const { tasks } = await story.status();
  const task = tasks.find(({ agent, goal }) => agent === puppet.name && goal === story.goal);
  // A number is added to a name that the viewer has taken.
  const part = task && PARTS.get(puppet.name.replace(/-\d+$/, ''));
  const actor = new Actor(puppet, story, part ? task.id : null);
  let cause = 'The supervisor sent my work back.';
  try {
    await part?.(actor);
  } catch (error) {
    if (!(error instanceof OffScript)) throw error;
    cause = error.message;
  }
  const reason = `${cause} This model is scripted, and has no lines for what comes next.`;
  // Without an open task of the story's, this waits for a cue that never comes.
  for (;;) await actor.tries('mcp__nexus__give-up', { reason }, reason);
}
