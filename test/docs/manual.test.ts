import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { declareProgram } from '../../src/cli/arguments.ts';
import { COMMANDS, isCommandName } from '../../src/protocol/commands.ts';
import { Config } from '../../src/protocol/config.ts';
import { packagePath } from '../../src/system/package.ts';
import { UserConfig } from '../../src/ui/user-config.ts';

const FENCE = /^ *```(\w*)\n([\s\S]*?)^ *```$/gm;
const read = (path: string) => readFileSync(packagePath(path), 'utf8');
const manual = readdirSync(packagePath('docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const pages = ['README.md', 'CHANGELOG.md', 'skill/SKILL.md', ...manual];

/** What `find` picks out of each page's text, and of which `faultOf` has something to say. */
function faults(find: (text: string) => string[], faultOf: (found: string, page: string) => unknown) {
  const found = pages.flatMap((page) => find(read(page)).map((text) => ({ page, text })));
  expect(found.length).toBeGreaterThan(5);
  return found.map((each) => ({ ...each, fault: faultOf(each.text, each.page) })).filter(({ fault }) => fault);
}

const captured = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, group]) => group);
const prose = (text: string) => text.replace(FENCE, '');
const spans = (text: string) => captured(prose(text), /`([^`]+)`/g);
const samples = (text: string, ...languages: string[]) =>
  [...text.matchAll(FENCE)].filter(([, language]) => languages.includes(language)).map(([, , body]) => body);
const anchors = (page: string) =>
  captured(prose(read(page)), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('the README lists every page', () => {
  expect(manual.filter((page) => !read('README.md').includes(`](${page}) |`))).toEqual([]);
});

test('every link leads to a file, and to a heading if it names one', () => {
  const links = (text: string) => captured(prose(text), /\]\((?!https?:)([^)]+)\)/g);
  const faultOf = (link: string, page: string) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(packagePath(target))) return 'no such file';
    return anchor && !anchors(target).includes(anchor) && 'no such heading';
  };
  expect(faults(links, faultOf)).toEqual([]);
});

test('every path of the repository, and every npm script, exists', () => {
  const paths = (text: string) => spans(text).filter((span) => /^(src|test|hooks|scripts)\/[\w./-]*$/.test(span));
  expect(faults(paths, (path) => !existsSync(packagePath(path)))).toEqual([]);
  const { scripts } = JSON.parse(read('package.json'));
  // A JSON sample is about the reader's own project.
  const named = (text: string) => captured(text.replace(/```json[^`]*```/g, ''), /npm run ([\w:]+)/g);
  expect(faults(named, (script) => !scripts[script])).toEqual([]);
});

test('every sample command line is one that the command line takes', () => {
  const lines = (text: string) =>
    captured(samples(text, 'sh', 'console', 'text').join('\n'), /(?:^|^\$ |&& |\| |\$\()nexus-tui (.*)/gm);
  let issues: unknown;
  const program = declareProgram((name, input) => {
    issues = COMMANDS[name].input.safeParse(input).error?.issues;
  }).action(() => undefined);
  const throwOnSlip = (command) => command.exitOverride().commands.forEach(throwOnSlip);
  throwOnSlip(program);
  const faultOf = (line: string) => {
    issues = undefined;
    try {
      program.parse(wordsOf(line), { from: 'user' });
    } catch (error) {
      return error.message;
    }
    return issues;
  };
  const each = (text: string) => lines(text).flatMap((line) => line.split(/ (?:&&|\|\|) nexus-tui /));
  expect(faults(each, faultOf)).toEqual([]);
});

test('every command that the prose names exists, and has the options that it is given', () => {
  const program = declareProgram(() => undefined);
  const named = (text: string) =>
    spans(text).filter((span) => span.startsWith('nexus-tui ') || isCommandName(span.split(' ')[0]));
  const faultOf = (span: string) => {
    const words = wordsOf(span.replace(/^nexus-tui /, ''));
    if (words[0] === 'help') return undefined;
    const within = (parent, word) => parent?.commands.find((command) => command.name() === word);
    const first = within(program, words[0]);
    if (!first && /^[a-z]/.test(words[0])) return 'no such command';
    const flags = [...program.options, ...((within(first, words[1]) ?? first)?.options ?? [])].map(({ long }) => long);
    return words.find((word) => /^--\w/.test(word) && ![...flags, '--help'].includes(word));
  };
  expect(faults(named, faultOf)).toEqual([]);
});

test("every JSON sample is a project's config, a user's, or Claude Code's sandbox settings", () => {
  const faultOf = (sample: string) => {
    const json = JSON.parse(sample);
    return !json.sandbox && !UserConfig.safeParse(json).success && Config.safeParse(json).error?.issues;
  };
  expect(faults((text) => samples(text, 'json'), faultOf)).toEqual([]);
});

/** As a shell would split it, up to a comment, a pipe or a redirection. */
function wordsOf(line: string) {
  const words = line.match(/"[^"]*"|'[^']*'|\S+/g) ?? [];
  const end = words.findIndex((word) => /^[#|<>&]/.test(word));
  return words.slice(0, end < 0 ? undefined : end).map((word) => word.replace(/^(["'])(.*)\1$/, '$2'));
}
