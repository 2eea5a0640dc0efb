import { adopt } from '../agents/adopt.ts';
import { previewSettled, startPreview } from './previews.ts';
import { caughtUp, letIn, unlanded } from './reopen.ts';

export const LANDING_RULES = { adopt, caughtUp, letIn, startPreview, previewSettled, unlanded };
