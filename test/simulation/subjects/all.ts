import { JOBS } from '../../features/cron/moves.ts';
import { PROPOSALS } from '../../features/gatekeeper/moves.ts';
import { PULLS } from '../../features/github/moves.ts';
import { HIRING } from '../../features/hiring/moves.ts';
import { LINKS } from '../../features/links/moves.ts';
import { MEMORY } from '../../features/memory/moves.ts';
import { LANDING } from './landing.ts';
import { SURROUNDINGS } from './surroundings.ts';

export const SUBJECTS = {
  PROPOSALS,
  JOBS,
  LINKS,
  HIRING,
  MEMORY,
  LANDING,
  PULLS,
  SURROUNDINGS,
};
