import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { SIZE, Terminal } from './terminal.js';

export const NEXUS = fileURLToPath(new URL('../../bin/nexus-tui.js', import.meta.url));

/** The first panes are on the screen, two by two, and the very first has the keyboard. */
export const VISIBLE = 4;

/** What the dashboard gives a pane at 200 by 50, in its grid and out of sight. tmux's panes are made the same. */
const TILE = { cols: 74, rows: 17 };
const HIDDEN = { cols: 150, rows: 36 };

/** zellij's version, or nothing if it is not on the PATH, in which case it is left out. */
export const ZELLIJ = (await execa('zellij', ['--version'], { reject: false })).stdout;

/** No bars, frames, tips or saving of the session, and every key goes to the pane. */
const ZELLIJ_CONFIG = `scroll_buffer_size 1000
default_mode "locked"
pane_frames false
session_serialization false
disable_session_metadata true
show_startup_tips false
show_release_notes false
`;

/**
 * Each side of the comparison runs `programs`, one in each pane, and returns its terminal and the ids of its server and its client.
 * Cleanup functions are passed to `defer`.
 */
export const SIDES = {
  async ours(folder, programs, defer) {
    const place = placeIn(folder);
    const cli = async (...args) => JSON.parse((await run([process.execPath, NEXUS, '--json', ...args], place)).stdout);
    defer(() => cli('down'));
    for (const [index, program] of programs.entries()) {
      await cli('run', '--name', `${index < VISIBLE ? 'visible' : 'hidden'}-${index}`, '--', ...program);
    }
    const terminal = new Terminal([process.execPath, NEXUS], place);
    defer(() => terminal.close());
    await terminal.shows(/1 Team/);
    // The grid shows the agents that the Team list's filter lets through.
    terminal.type('/visible\rg<\r');
    await terminal.shows(new RegExp(`┏ visible-0 [^]*┗━{${TILE.cols}}┛[^]*╭ visible-3 `));
    return { terminal, place, pids: [(await cli('status')).supervisor.pid, terminal.pid] };
  },

  async tmux(folder, programs, defer) {
    const place = placeIn(folder);
    const command = ['tmux', '-u', '-S', join(folder, 'socket'), '-f', '/dev/null'];
    const tmux = async (...args) => (await run([...command, ...args], place)).stdout;
    const resize = ({ cols, rows }) => tmux('resize-window', '-x', cols, '-y', rows);
    await tmux('set', '-g', 'history-limit', 1000, ';', 'new', '-d', '-x', SIZE.cols, '-y', SIZE.rows, ...programs[0]);
    defer(() => tmux('kill-server'));
    // tmux is set to pass true colour on, as the dashboard does.
    await tmux('set', '-as', 'terminal-features', ',*:RGB');
    for (const program of programs.slice(1, VISIBLE))
      await tmux('split-window', '-d', ...program, ';', 'select-layout', 'tiled');
    await resize({ cols: 2 * TILE.cols + 1, rows: 2 * TILE.rows + 1 });
    await tmux('select-layout', 'tiled');
    for (const program of programs.slice(VISIBLE)) {
      await tmux('new-window', ...program);
      await resize(HIDDEN);
    }
    const terminal = new Terminal([...command, 'attach', '-t', ':0.0'], place);
    defer(() => terminal.close());
    await terminal.shows(/\[0\]/);
    return { terminal, place, pids: [Number(await tmux('display', '-p', '#{pid}')), terminal.pid] };
  },

  ...(ZELLIJ && { zellij }),
};

async function zellij(folder, programs, defer) {
  const place = placeIn(folder);
  Object.assign(place.env, { ZELLIJ_SOCKET_DIR: folder, TMPDIR: folder });
  const quoted = (words) => words.map((word) => JSON.stringify(word)).join(' ');
  const pane = ([file, ...args], size) => `pane ${size} command=${quoted([file])} { args ${quoted(args)}; }`;
  // A pane has a fixed size only if another takes up the rest.
  const rest = pane(['sleep', '3600'], '');
  // Without frames, a pane gives up its last column and row to a border.
  const row = (some, { cols, rows }) =>
    `pane size=${rows + 1} split_direction="vertical" { ${[...some.map((each) => pane(each, `size=${cols + 1}`)), rest].join('; ')}; }`;
  const tabs = [
    `tab focus=true { ${row(programs.slice(0, 2), TILE)}; ${row(programs.slice(2, VISIBLE), TILE)}; ${rest}; }`,
    ...programs.slice(VISIBLE).map((program) => `tab { ${row([program], HIDDEN)}; ${rest}; }`),
  ];
  const [config, layout] = ['config.kdl', 'layout.kdl'].map((name) => join(folder, name));
  writeFileSync(layout, `layout {\n${tabs.join('\n')}\n}\n`);
  writeFileSync(config, ZELLIJ_CONFIG);
  const terminal = new Terminal(['zellij', '-c', config, '-s', 'bench', '-n', layout], place);
  defer(() => terminal.close());
  defer(() => run(['zellij', 'kill-session', 'bench'], place));
  await terminal.shows(new RegExp(`─{${TILE.cols}}┼`));
  const isServer = (pid) => unlessGone(`/proc/${pid}/cmdline`).includes(`--server\0${folder}/`);
  return { terminal, place, pids: [Number(readdirSync('/proc').filter(Number).find(isServer)), terminal.pid] };
}

function unlessGone(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}

export function run([file, ...args], { cwd, env }) {
  return execa(file, args.map(String), { cwd, env, extendEnv: false, stdin: 'ignore' });
}

/** A project and an environment that inherit nothing from the user's. */
function placeIn(folder) {
  const cwd = join(folder, 'project');
  mkdirSync(cwd, { recursive: true });
  const env = { PATH: process.env.PATH, HOME: folder, LANG: 'C.UTF-8', TERM: 'xterm-256color', COLORTERM: 'truecolor' };
  return { cwd, env };
}
