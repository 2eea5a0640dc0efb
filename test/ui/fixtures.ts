import { Refusal } from '../../src/protocol/refusal.ts';
import { Decoder } from '../../src/terminal/decoder.ts';
import { keymapOf } from '../../src/ui/bindings.ts';
import { inputReader } from '../../src/ui/input.ts';
import * as highlighter from '../../src/ui/review/highlighter.ts';
import { takeView } from '../../src/ui/selection.ts';
import { createUiStore } from '../../src/ui/store.ts';

export function agent(name, more = {}) {
  const idle = {
    note: null,
    parent: null,
    task: null,
    tool: null,
    contextPercent: null,
    costUsd: 0,
    unread: 0,
    held: 0,
  };
  return { name, role: 'elite-engineer', state: 'working', pid: 1, cwd: '/', ...idle, ...more };
}

export function task(id, agent, more = {}) {
  const empty = {
    parent: null,
    branch: null,
    base: null,
    commit: null,
    result: null,
    verification: null,
    landed: null,
    mode: null,
    class: null,
    costUsd: null,
    gates: [],
    held: [],
    waitsFor: null,
    verdict: null,
  };
  return {
    id,
    agent,
    goal: id,
    state: 'running',
    role: 'cto',
    title: 'Rate-limit /login',
    dependsOn: [],
    createdAt: 0,
    ...empty,
    ...more,
  };
}

export function permission(id, command, more = {}) {
  const subject = { type: 'permission', rule: { tool: 'Bash', subject: command } };
  const options = ['yes', 'goal', 'project', 'no'];
  return {
    id,
    at: 0,
    kind: 'permission',
    subject,
    agent: 'api',
    task: 't2',
    text: `Bash ${command}`,
    detail: '',
    options,
    ...more,
  };
}

export function question(id, text, options) {
  return permission(id, '', { kind: 'question', subject: { type: 'ask' }, text, options });
}

export function view(more = {}) {
  const roles = ['cto', 'deep-reviewer', 'elite-engineer'].map((name) => ({
    name,
    description: `The ${name}`,
    access: name === 'cto' ? 'plan' : 'write',
  }));
  const patterns = ['build', 'review'].map((name) => ({ name, description: `The ${name} pattern` }));
  const lists = {
    patterns,
    classes: [],
    agents: [],
    tasks: [],
    decisions: [],
    notes: [],
    syscalls: [],
    trust: [],
    runs: [],
    intuitions: [],
  };
  return {
    project: { name: 'shop', root: '/shop' },
    fault: null,
    mode: null,
    seq: 0,
    budget: { day: { costUsd: 0, capUsd: null }, unasked: null, windows: [] },
    costUsd: 0,
    roles,
    ...lists,
    ...more,
  };
}

const BASE = { commit: 'a1b2c3d4e5', branch: 'main', subject: 'Start', uncommitted: [] };

/** The dashboard's state and keys, with a supervisor that records its calls. An answer that is a string is a refusal. */
export function dashboard(start = {}, { size = { width: 120, height: 40 }, answers = {}, keys = {} } = {}) {
  const store = createUiStore({ size, keymap: keymapOf(keys), banner: null, view: view(), history: {} });
  const calls = [];
  const typed = [];
  const known = { base: { data: BASE }, dispatch: { data: { id: 't1', agent: 'boss', base: null } }, ...answers };
  const call = async (name, input) => {
    if (name !== 'base') calls.push([name, input]);
    if (typeof known[name] === 'string') throw new Refusal('failed', known[name]);
    return { data: {}, text: 'Done.', ...(typeof known[name] === 'function' ? known[name](input) : known[name]) };
  };
  const ui = {
    store,
    supervisor: { call },
    panes: {
      input: (name, inputs) => typed.push(...inputs.map((input) => [name, input.bytes ?? input.text ?? input])),
    },
    diffFile: async (before, after) => known.diffFile(before, after),
    highlighter: () => highlighter,
    quit: () => calls.push(['quit']),
  };
  const decoder = new Decoder(inputReader(ui), () => undefined);
  const show = (more, now = Date.now()) => {
    const next = view({ ...store.getState().view, ...more });
    store.setState({ screens: next.agents.map(({ name }) => name) });
    store.setState((state) => takeView(state, next, now));
  };
  show(start);
  /** Each argument arrives by itself, after the answers to the one before. */
  const press = async (...chunks) => {
    for (const chunk of chunks) {
      decoder.feed(chunk);
      await new Promise(setImmediate);
    }
  };
  return { store, calls, typed, show, press };
}

export const ESC = '\x1b[27u';
export const UP = '\x1b[A';
export const DOWN = '\x1b[B';
