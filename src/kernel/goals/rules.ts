import { commandsSet } from './kept-rules.ts';
import { classify, setMode } from './modes.ts';
import { waive } from './pass-gates.ts';
import { review } from './reviews.ts';
import { amend } from './steering.ts';

export const GOAL_RULES = { amend, classify, commandsSet, review, setMode, waive };
