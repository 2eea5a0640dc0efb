import { cancel, reassign } from './cancel.ts';
import { address, dispatch } from './dispatch.ts';
import { originated } from './duties.ts';
import { giveUp, landed } from './ending.ts';
import { held } from './held.ts';
import { touched } from './overlap.ts';
import { scale } from './scale.ts';
import {
  baseChecked,
  based,
  checked,
  combined,
  committed,
  conflicted,
  faulted,
  merged,
  merging,
  synced,
} from './verify.ts';

export const TASK_RULES = {
  address,
  baseChecked,
  based,
  cancel,
  checked,
  combined,
  committed,
  conflicted,
  dispatch,
  faulted,
  giveUp,
  held,
  landed,
  merged,
  merging,
  originated,
  reassign,
  scale,
  synced,
  touched,
};
