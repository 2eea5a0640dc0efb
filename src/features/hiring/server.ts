import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { slug } from '../../roster/names.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { requireStartable } from '../../supervisor/commands/startable.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import type { HiringData } from './records.ts';
import { hireOfCaller, RECRUITER } from './rules/hires.ts';
import { recruit } from './server/role-files.ts';
import { hiringRunner } from './server/runner.ts';
import { hiringSentence, showHiring } from './server/view.ts';

const CLOSE = 'Now end your turn with your closing.';

const HIRING_COMMANDS: Handlers<keyof HiringData> = {
  async hire({ team }, input, { caller }) {
    const domain = slug(input.domain);
    if (!domain)
      throw new Refusal(
        'invalid-domain',
        `"${headline(input.domain)}" cannot name a domain. Use Latin letters or digits, as in rust.`,
      );
    await requireStartable(team, RECRUITER);
    const id = team.decide('hire', { ...input, domain }, caller);
    const task = team.state.hiring.hires.find((hire) => hire.id === id)?.task ?? null;
    return {
      data: { id, task },
      text: `${id} hires for ${domain}${task ? `, and is at work in ${task}` : ''}. You are asked before anything is written; \`hiring ${id}\` follows it.`,
    };
  },

  hiring: ({ team }, { id }) => showHiring(team, id),

  'hiring stop'({ team }, input, { caller }) {
    const id = team.decide('stopHire', { id: slug(input.id) }, caller);
    return { data: { id }, text: `${id} is stopped. Nothing was written.` };
  },

  trend({ team }, input, { caller }) {
    return { data: { domain: team.decide('trend', input, caller) }, text: `Recorded. ${CLOSE}` };
  },

  cosign({ team }, input, { caller }) {
    return { data: { id: team.decide('cosign', input, caller) }, text: `Recorded. ${CLOSE}` };
  },

  draft({ team }, input, { caller }) {
    const { state, settings } = team;
    const { id, domain, access } = hireOfCaller(state, caller);
    if (access && input.access !== access)
      throw new Refusal('wrong-access', `The operator wants ${access} access. Draft it so.`);
    settings.reloadRoles();
    // A new role must not inherit a namesake's stage or verdicts.
    const used = [...state.careers, ...state.trust, ...state.agents].map(({ role }) => role);
    const kept = (text: string): string => team.secrets.forCommitting(text);
    const texts = { description: kept(input.description), prompt: kept(input.prompt), memory: kept(input.memory) };
    const made = recruit(
      { ...input, ...texts, domain },
      { roster: settings.roster, used, projectRoot: team.project.root },
    );
    const breaches = team.decide('drafted', made, caller);
    if (breaches !== null || !('draft' in made))
      throw new Refusal('breaks-contracts', `It fails the contracts. ${breaches}`);
    return { data: { id, role: made.draft.role }, text: `${made.draft.role} passes the contracts. ${CLOSE}` };
  },
};

export const HIRING_SERVER = {
  name: 'hiring',
  handlers: HIRING_COMMANDS,
  start: (runtime) => ({ run: hiringRunner(runtime) }),
  sentence: hiringSentence,
} satisfies FeatureServer;
