import { answer } from './answer.ts';
import { approve, suggest } from './approvals.ts';
import { allowSettings, askAboutLoosening, reconsiderSettings } from './loosening.ts';
import { ask, dialogOpened, promptClosed } from './open.ts';
import { permissionAsked, revoke } from './permissions.ts';
import { powersClaimed, selfTestFailed, settingsChanged } from './settings.ts';

export const DECISION_RULES = {
  allowSettings,
  answer,
  approve,
  ask,
  askAboutLoosening,
  dialogOpened,
  permissionAsked,
  powersClaimed,
  promptClosed,
  reconsiderSettings,
  revoke,
  selfTestFailed,
  settingsChanged,
  suggest,
};
