import { type FeatureRules, ORDINARY_WORK } from '../../kernel/index.ts';
import { LINKED } from './records.ts';
import { applyToLinks } from './rules/apply.ts';
import { failCutOff, fetched, pushed } from './rules/given.ts';
import { acknowledged, link, packParcels, parcelArrived, unlink } from './rules/links.ts';
import { bounceCutOff } from './rules/mail.ts';
import { WAITS_ABROAD } from './rules/overdue.ts';

export const LINKS_RULES = {
  name: 'links',
  rules: { acknowledged, fetched, link, parcelArrived, pushed, unlink },
  apply: applyToLinks,
  steps: { afterConcluding: [failCutOff, bounceCutOff], afterScheduling: [packParcels] },
  timers: [WAITS_ABROAD],
  duties: { [LINKED]: ORDINARY_WORK },
  teams: ({ links }) => links.map(({ name, place }) => ({ name, takesTasks: place !== null })),
} satisfies FeatureRules;
