import { afterEach, expect, test, vi } from 'vitest';
import { EVERYDAY, parseArguments } from '../../src/cli/arguments.ts';
import { commandNames } from '../../src/protocol/commands.ts';

afterEach(() => vi.restoreAllMocks());

/** What a command line that exits while it is parsed prints, and its exit code. */
async function printed(...words: string[]) {
  const result = { text: '', code: undefined };
  for (const stream of [process.stdout, process.stderr])
    vi.spyOn(stream, 'write').mockImplementation((text) => {
      result.text += text;
      return true;
    });
  vi.spyOn(process, 'exit').mockImplementation((code) => {
    result.code = code;
    throw new Error('exited');
  });
  await expect(parseArguments(['node', 'nexus-tui', ...words])).rejects.toThrow('exited');
  vi.restoreAllMocks();
  return result;
}

const listedIn = (help: string) => new Set(help.split('To begin:')[0].match(/(?<=^ {2})[a-z][a-z-]*/gm));

test.each([['--help'], ['-h'], ['help'], ['-C', 'shop', '--help']])(
  '%s lists the everyday commands, and says how to see the rest',
  async (...words) => {
    const { text, code } = await printed(...words);
    expect(code).toBe(0);
    expect(listedIn(text)).toEqual(new Set([...EVERYDAY, 'help']));
    expect(listedIn(text).size).toBeLessThan(25);
    expect(text).toContain('nexus-tui help --all');
  },
);

test.each([
  ['help', '--all'],
  ['--help', '--all'],
])('%s %s lists every command', async (...words) => {
  const { text, code } = await printed(...words);
  expect(code).toBe(0);
  expect(listedIn(text)).toEqual(new Set([...commandNames().map((name) => name.split(' ')[0]), 'help']));
});

test('a command that --help leaves out has its own help, and is suggested for a typo', async () => {
  expect(EVERYDAY).not.toContain('reassign');
  expect(await printed('reassign', '--help')).toEqual({ text: expect.stringContaining('--role'), code: 0 });
  expect(await printed('help', 'reassign')).toEqual({ text: expect.stringContaining('--role'), code: 0 });
  expect(await printed('reasign')).toEqual({ text: expect.stringContaining('reassign'), code: 1 });
});
