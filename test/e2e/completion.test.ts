import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { completionScript, completions, FILES, FOLDERS, valuesOf } from '../../src/cli/completion.ts';
import { MessageType } from '../../src/protocol/mail.ts';
import { findProject } from '../../src/system/project.ts';
import { locate, openTerminal } from './harness/dashboard.ts';
import { createTeam } from './harness/team.ts';

const OPTIONS = [
  'a $(touch ran) `touch ran`',
  `b it's "so"; touch ran`,
  'c * ~ !! \\ é',
  'd:e=f g',
  'plain words',
  'x\x1b]0;title\x07',
];

const completer = (team) => (line: string) => completions(line.split(' '), team.root, team.env);

/** A team whose agent `boss` has asked a question with `OPTIONS`. */
async function teamWithQuestion() {
  const team = await createTeam({ files: { 'sub folder/notes.txt': '', 'sub.txt': '', 'report.txt': '' } });
  const boss = team.model.agent('boss');
  await team.cli('dispatch', 'Choose');
  await boss.hears();
  await boss.syscalls('ask', { question: 'Which?', options: OPTIONS });
  return { team, id: (await team.decision('question')).id };
}

test('the command table, the roles and the skills are completed without making a team', async () => {
  const team = await createTeam({
    cloned: true,
    files: {
      '.nexus/agents/go-mine.md': '---\ndescription: Use it.\n---\nDo it.\n',
      '.nexus/config.json': '{"roles": {"go-expert": {"disabled": true}}}',
    },
  });
  const complete = completer(team);
  expect(await complete('')).toEqual(expect.arrayContaining(['dispatch', 'grants', 'status']));
  expect(await complete('give')).toEqual([]);
  expect(await complete('--json -C . gran')).toEqual(['grants']);
  expect(await complete('grants ')).toEqual(['revoke']);
  expect(await complete('dispatch x --dep')).toEqual(['--depends-on']);
  expect(await complete('dispatch x --snapshot --sn')).toEqual([]);
  expect(await complete('send a b --type ')).toEqual(MessageType.options);
  expect(await complete('send --type=q')).toEqual(['--type=question']);
  expect(await complete('spawn --name x go-')).toEqual(['go-hybrid-engineer', 'go-mine']);
  expect(await complete('dispatch x --pattern re')).toEqual(['refactor', 'review']);
  expect(await complete('dispatch x --class in')).toEqual(['incident', 'infrastructure']);
  expect(await complete('status -C ')).toEqual([FOLDERS]);
  expect(await complete('intuit why --files a ')).toEqual([FILES]);
  expect(await complete('run -- ls --js')).toEqual([FILES]);
  expect(await complete('-C nowhere spawn ')).toEqual([]);
  expect(await complete('kill ')).toEqual([]);
  const skills = { key: 'skills', schema: z.string(), isList: true, description: '' };
  expect(await valuesOf(skills, { folder: team.root, env: team.env, id: undefined })).toContain('debugging');
  expect(findProject(team.root, team.env)).toBeNull();
});

test("the team's own names come from a running supervisor, and from no other", async () => {
  const { team, id } = await teamWithQuestion();
  const complete = completer(team);
  expect(await complete('kill ')).toEqual(['boss']);
  expect(await complete('send ')).toEqual(['boss', 'all']);
  expect(await complete('send boss ')).toEqual([]);
  expect(await complete('land ')).toEqual(['t1']);
  expect(await complete('budget ')).toEqual(['t1', 'boss', 'day', 'unasked']);

  expect(await complete('dispatch x --depends-on t1 ')).toEqual(['t1']);
  expect(await complete('answer ')).toEqual([id]);
  expect(await complete(`answer ${id} `)).toEqual(OPTIONS.slice(0, -1));
  expect(await complete('grants revoke ')).toEqual([]);
  expect(await completions(['-C', '~/../project', 'peek', ''], '/', team.env)).toEqual(['boss']);

  const { pid } = await team.cli('up');
  process.kill(pid, 'SIGSTOP');
  const hung = await team.tryCli(['__complete', '--', 'kill', '']).finally(() => process.kill(pid, 'SIGCONT'));
  expect(hung).toMatchObject({ exitCode: 0, stdout: '' });

  await team.cli('down');
  expect(await complete('kill ')).toEqual([]);
  expect(existsSync(join(team.project().state, 'supervisor.json'))).toBe(false);
});

const SHELLS = {
  bash: { file: '.bashrc', start: `PS1='ready> '; source ~/completion` },
  zsh: {
    file: '.zshrc',
    start: `PS1='ready> '; bindkey -e; autoload -U compinit; compinit -u -D; source ~/completion`,
  },
  fish: {
    file: '.config/fish/config.fish',
    start: `function fish_prompt; echo 'ready> '; end; source ~/completion`,
  },
};

for (const [shell, { file, start }] of Object.entries(SHELLS)) {
  const program = locate(shell);
  test.skipIf(!program)(
    `Tab completes in ${shell}, and what it inserts stays text (needs ${shell})`,
    { tags: ['slow'] },
    async () => {
      const { team, id } = await teamWithQuestion();
      team.write(
        {
          [file]: `${start}\n`,
          completion: completionScript(shell),
          // Prints the words that the shell makes of the completed line.
          'words.js': 'console.log("words" + process.argv[2], JSON.stringify(process.argv.slice(4)), "end")',
          // Without it, fish starts to index the machine's manual pages in the background.
          '.local/share/fish/generated_completions/.keep': '',
        },
        team.home,
      );
      const terminal = openTerminal(team, [program, '-i']);
      await terminal.waitFor('ready>');
      let turn = 0;
      async function tab(line: string) {
        terminal.press(`nexus-tui ${line}`, 'tab', 'ctrl+a', `node ~/words.js ${++turn} `, 'enter');
        const printed = new RegExp(`words${turn} (.*) end\\n[^]*ready>`);
        return JSON.parse(printed.exec(await terminal.waitFor(printed))[1]).at(-1);
      }

      expect(await tab('disp')).toBe('dispatch');
      expect(await tab('grants rev')).toBe('revoke');
      expect(await tab('send --type=qu')).toBe('--type=question');
      expect(await tab(`-C 'sub folder' kill `)).toBe('boss');
      expect(await tab('-C su')).toMatch(/^sub folder\/?$/);
      expect(await tab('intuit why --files rep')).toBe('report.txt');
      expect(await tab('kill rep')).toBe('rep');
      for (const option of OPTIONS.slice(0, 3)) expect(await tab(`answer ${id} ${option[0]}`)).toBe(option);
      expect(await tab(`answer ${id} d:e=`)).toBe('d:e=f g');
      expect(await tab(`answer ${id} plain\\ w`)).toBe('plain words');
      expect(await tab(`answer ${id} "plain w`)).toBe('plain words');
      expect(readdirSync(team.root)).not.toContain('ran');
    },
  );
}
