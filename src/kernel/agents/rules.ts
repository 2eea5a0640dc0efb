import { kill, pause, revive, setDown } from './control.ts';
import { run, spawn } from './create.ts';
import {
  broke,
  conversationChecked,
  exited,
  housed,
  launched,
  needsPane,
  ready,
  sessionStarted,
  spent,
} from './process.ts';
import { refusalSettled } from './refusals.ts';
import { reload, requestServer } from './restart.ts';
import { toolsFinished, turnCut, turnEnded, turnStarted, working } from './turns.ts';

export const AGENT_RULES = {
  broke,
  conversationChecked,
  exited,
  housed,
  kill,
  launched,
  needsPane,
  pause,
  ready,
  refusalSettled,
  reload,
  requestServer,
  revive,
  run,
  sessionStarted,
  setDown,
  spawn,
  spent,
  toolsFinished,
  turnCut,
  turnEnded,
  turnStarted,
  working,
};
