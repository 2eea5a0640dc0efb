import { FEATURE_SERVERS } from '../../features/server.ts';
import type { RemoteName } from '../../protocol/answers.ts';
import { merge, mergeEach } from '../../protocol/merge.ts';
import { AGENT_COMMANDS } from './agents.ts';
import { BOARD_COMMANDS } from './board.ts';
import { BUDGET_COMMANDS } from './budget.ts';
import { DECISION_COMMANDS } from './decisions.ts';
import { DISPATCH_COMMANDS } from './dispatch.ts';
import { GOAL_COMMANDS } from './goals.ts';
import type { Handlers } from './handler.ts';
import { HISTORY_COMMANDS } from './history.ts';
import { LANDING_COMMANDS } from './landing.ts';
import { MAIL_COMMANDS } from './mail.ts';
import { ORACLE_COMMANDS } from './oracle.ts';
import { PROJECT_COMMANDS } from './project.ts';
import { ROLE_COMMANDS } from './roles.ts';
import { TASK_COMMANDS } from './tasks.ts';
import { TRYOUT_COMMANDS } from './tryout.ts';
import { WORKTREE_COMMANDS } from './worktree.ts';

export const HANDLERS: Handlers<RemoteName> = merge(
  PROJECT_COMMANDS,
  AGENT_COMMANDS,
  TASK_COMMANDS,
  MAIL_COMMANDS,
  DECISION_COMMANDS,
  HISTORY_COMMANDS,
  ORACLE_COMMANDS,
  ROLE_COMMANDS,
  DISPATCH_COMMANDS,
  GOAL_COMMANDS,
  BOARD_COMMANDS,
  BUDGET_COMMANDS,
  LANDING_COMMANDS,
  WORKTREE_COMMANDS,
  TRYOUT_COMMANDS,
  mergeEach(FEATURE_SERVERS, 'handlers'),
);
