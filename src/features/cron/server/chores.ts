import { messageOf, Refusal } from '../../../protocol/refusal.ts';
import { headline } from '../../../protocol/text.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import { prune } from '../../../supervisor/landing/prune.ts';
import { screenText } from '../../../supervisor/screening/screen.ts';
import type { Team } from '../../../supervisor/team.ts';
import { Repository } from '../../github/server/gh.ts';
import { requireGitHub } from '../../github/server/issues.ts';
import { STALE_DAYS, staleIssues, stepFor } from '../../github/server/stale.ts';
import type { MemoryEntry } from '../../memory/records.ts';
import { memoryOf } from '../../memory/server/memory.ts';
import { isOffer, sourcedItem } from '../../memory/server/selection.ts';
import { removeEntry } from '../../memory/server/writes.ts';

/** Of each kind. More than a run has actions for, and little enough to read. */
const LISTED = 50;

/** A maintain job's housekeeping. Each chore is counted before it is done, so that no crash leaves one off the record. */
export const CHORE_COMMANDS: Handlers<'chores' | 'tidy'> = {
  async chores(runtime, _input, { caller }) {
    const { team } = runtime;
    const { data } = await prune(runtime, true);
    const spent = data.items.filter(({ kept }) => kept === null).map(({ kind, name }) => `${kind} ${name}`);
    const entries = (await learned(team)).map(({ id, text }) => `${id}: ${headline(text, 200)}`);
    const sections = [
      `## prune would remove\n${listed(spent)}`,
      `## Learned memory, unverified, which \`recall\` gives in full\n${team.secrets.hide(listed(entries))}`,
      `## Issues that have been silent for ${STALE_DAYS} days\n${await issuesText(team, caller).catch(messageOf)}`,
    ];
    return { data: {}, text: sections.join('\n\n') };
  },

  async tidy(runtime, { chore, id = '', reason }, { caller }) {
    const { team } = runtime;
    const act = (what: string): void =>
      void team.decide('act', { tier: 'maintain', action: `${what}: ${reason}` }, caller);
    if (chore === 'prune') {
      act('pruned');
      return { data: {}, text: (await prune(runtime, false)).text };
    }
    if (chore === 'forget') {
      const entry = (await learned(team)).find((each) => each.id === id.toLowerCase());
      if (!entry)
        throw new Refusal(
          'entry-not-found',
          `"${headline(id, 20)}" is no learned entry. The operator's own are theirs to remove.`,
        );
      act(`forgot ${entry.id} "${headline(entry.text, 60)}"`);
      removeEntry(entry);
      // In full, so that the journal's copy of this answer can undo a slip.
      return { data: {}, text: team.secrets.hide(`Forgot:\n${sourcedItem(entry)}`) };
    }
    requireGitHub(team.settings.config);
    const step = await stepFor(await Repository.of(team.checkout()), team.state, id, await screenText(team, reason));
    act(step.what);
    await step.take();
    return { data: {}, text: `You have ${step.what}.` };
  },
};

async function learned(team: Team): Promise<MemoryEntry[]> {
  return (await memoryOf(team).read()).entries.filter((entry) => !entry.accepted && !isOffer(entry));
}

async function issuesText(team: Team, caller: string): Promise<string> {
  if (!team.settings.config.github) return 'GitHub is off for this project.';
  const issues = await staleIssues(await Repository.of(team.checkout()), team.state);
  const lines = issues.map(
    ({ number, title, body, updated_at: since }) =>
      `#${number}, since ${since.slice(0, 10)}: ${headline(title, 100)}. ${headline(body ?? '', 200)}`,
  );
  return lines.length > 0 ? team.decide('admit', { source: 'the stale issues', text: listed(lines) }, caller) : 'None.';
}

function listed(lines: string[]): string {
  const more = lines.length > LISTED ? [`… and ${lines.length - LISTED} more.`] : [];
  return [...lines.slice(0, LISTED), ...more].join('\n') || 'None.';
}
