import { findAgent, markCopies, openTaskOf } from '../../kernel/index.ts';
import { envelopeOf, noData } from '../../oracle/reply.ts';
import type { Answer } from '../../protocol/answers.ts';
import { freshnessText, intentNamed, intuitionText, matchLine, type ShadowStatus } from '../../protocol/oracle.ts';
import { count } from '../../protocol/text.ts';
import type { Runtime } from '../runtime.ts';
import type { Handlers } from './handler.ts';

const OFF =
  'The Shadow Mind is off, so nothing learns from past work. Its folder was deleted, by hand or by `shadow off`.';
const REMEDY = '`nexus-tui shadow on` rebuilds it.';

export const ORACLE_COMMANDS: Handlers<'intuit' | 'shadow' | 'shadow on' | 'shadow off'> = {
  async intuit({ team, oracle }, input, { caller }) {
    const agent = findAgent(team.state, caller);
    const folders = [agent?.workspace?.path, team.project.root];
    const question = {
      text: team.secrets.scrub(input.question),
      files: (input.files ?? []).map((file) => {
        const folder = folders.find((each) => each && file.startsWith(`${each}/`));
        return folder ? file.slice(folder.length + 1) : file;
      }),
      task: (agent && openTaskOf(team.state, agent)?.id) ?? null,
      roles: oracle.roles,
      classes: Object.keys(team.settings.routing.classes),
    };
    const intent = intentNamed(input.intent ?? '');
    const intuition = team.secrets.hide(
      (await oracle.observer()?.ask(team.secrets.hide(question), intent)) ??
        envelopeOf(intent ?? 'PATTERN_RETRIEVAL', noData(`${OFF}\nThe operator's ${REMEDY}`), null),
    );
    team.decide('log', { type: 'oracle.answered', caller, question: question.text.slice(0, 2000), intuition });
    // The answer may quote untrusted text from outside the team, so label such text for an agent.
    const text = intuitionText(intuition);
    return { data: intuition, text: agent ? markCopies(team.state, text) : text };
  },

  shadow: statusOf,

  'shadow on'(runtime) {
    runtime.oracle.stop();
    runtime.oracle.folder.make();
    return statusOf(runtime);
  },

  'shadow off'(runtime) {
    runtime.oracle.stop();
    runtime.oracle.folder.remove();
    return statusOf(runtime);
  },
};

async function statusOf({ oracle }: Runtime): Promise<Answer<ShadowStatus>> {
  const reflection = await oracle.reflect();
  const data = { on: reflection !== null, folder: oracle.folder.path, ...reflection };
  if (!reflection) return { data, text: `${OFF} ${REMEDY}` };
  const { observations, commits, freshness, patterns, dreams } = reflection;
  const noticed = dreams.map(({ kind, text, evidenceIds }) => matchLine({ text: `${kind}: ${text}`, evidenceIds }));
  const parts = [
    `The Shadow Mind is on and ${freshnessText(freshness)}, with ${count(observations, 'observation')} and ${count(commits, 'commit')}. It learns from the team's history.`,
    `Patterns\n${patterns.map(matchLine).join('\n') || 'None yet. One appears when something has happened twice.'}`,
    `Dreamer\n${noticed.join('\n') || 'No debugging loop, trust drift, backlog or missed pairing.'}`,
  ];
  return { data, text: parts.join('\n\n') };
}
