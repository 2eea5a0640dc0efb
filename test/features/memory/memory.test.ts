import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { addEntry, parseBlocks, removeEntry } from '../../../src/features/memory/server/files.ts';
import { Memory } from '../../../src/features/memory/server/memory.ts';
import { select } from '../../../src/features/memory/server/selection.ts';
import { byteLength } from '../../../src/protocol/text.ts';
import { loadPlaybooks } from '../../../src/roster/routing.ts';
import { naming, refusal } from '../../refusal.ts';
import { project } from '../../roster/project.ts';

const NOW = Date.parse('2030-01-10T12:00Z');

function memoryWith(files: Record<string, string | Buffer> = {}) {
  const { root, env, write } = project();
  const put = (name: string, text: string | Buffer) => write(`.nexus/agent-memory/${name}`, text);
  for (const [name, text] of Object.entries(files)) put(name, text);
  const warnings: string[] = [];
  const memory = new Memory(root, env, (text) => warnings.push(text));
  const given = async (task: string, reader = {}) => {
    const { entries } = await memory.read();
    const bytes = 4096 - byteLength(memory.reloadRules());
    const scores = await memory.index.scores(entries, task);
    return select(entries, scores, { role: 'go-expert', takesLearned: true, now: NOW, ...reader }, bytes);
  };
  const log = (text: string) => addEntry(memory.files, { kind: 'error', name: null, text, source: 'ann' }, false);
  return { root, memory, put, warnings, given, log };
}

const items = (length: number, text: (index: number) => string) =>
  Array.from({ length }, (_, index) => `- ${text(index)}\n`).join('');

describe('a memory file', () => {
  const RULES =
    '# Rules\n<!-- For\nagents. -->\n- One,\n  in two lines.\n* Two\n\n## Go\nRun this:\n\n```\n# all\n- x\n```\n\n1. vet\n2. test\n\nLast.\n';

  test('is items and paragraphs, each with what belongs to it', () => {
    expect(parseBlocks(RULES).map(({ topic, text }) => [topic, text])).toEqual([
      [null, 'One,\nin two lines.'],
      [null, 'Two'],
      ['Go', 'Run this:\n\n```\n# all\n- x\n```\n\n1. vet\n2. test'],
      ['Go', 'Last.'],
    ]);
  });

  test('loses nothing to a comment or a fence that is never closed', () => {
    expect(parseBlocks(`${'<!--\n'.repeat(40_000)}- One\n~~~\n- Two`).at(-1)?.text).toBe('Two');
  });

  test('reads the same with a byte order mark, CRLF, trailing spaces and a name in capitals', () => {
    const saved = memoryWith({ 'RULES.md': `\ufeff${RULES.replaceAll('\n', '  \r\n')}` });
    expect(saved.memory.reloadRules()).toBe(memoryWith({ 'rules.md': RULES }).memory.reloadRules());
  });

  test('that is saved as UTF-16 is reported once, and its rules stand', () => {
    const { memory, put, warnings } = memoryWith({ 'rules.md': '- Be brief.' });
    const before = memory.reloadRules();
    put('rules.md', Buffer.from('\ufeff- Be briefer.', 'utf16le'));
    expect([memory.reloadRules(), memory.reloadRules()]).toEqual([before, before]);
    expect(warnings).toEqual([naming('rules.md', 'UTF-8')]);
  });

  test('takes any text as exactly one entry, which can be removed alone', async () => {
    const { memory, log } = memoryWith({ 'learned/errors.md': '## Mine\r\n- Kept.\r\n```\r\n' });
    const before = (await memory.read()).entries;
    const pieces = fc.constantFrom('\n', '\n\n', '- ', '# ', '```', '---', 'a:', ' ', '1. ', '-->', '    ');
    await fc.assert(
      fc.asyncProperty(fc.array(pieces), async (parts) => {
        const { id } = log(`x${parts.join('')}`.trim());
        log(`x${parts.join('')}`.trim());
        const { entries } = await memory.read();
        expect(entries.slice(before.length)).toMatchObject([{ id, topic: null, source: 'ann', accepted: false }]);
        removeEntry(entries[before.length]);
        expect((await memory.read()).entries).toEqual(before);
      }),
      { seed: 9, numRuns: 60 },
    );
    expect(readFileSync(before[0].path, 'utf8')).not.toMatch(/[^\r]\n/);
  });

  test('keeps its entries when one is added under its name in lower case', () => {
    const { memory } = memoryWith({ 'RULES.md': '- One.\n' });
    addEntry(memory.files, { kind: 'rule', name: null, text: 'Two.', source: null }, true);
    expect(memory.reloadRules()).toMatch(/One.*Two/s);
  });

  test("is not written through a link with an agent's words, nor past its limit", () => {
    const linked = memoryWith({ 'elsewhere/profile': 'mine' });
    mkdirSync(join(linked.memory.files.folder, 'learned'));
    symlinkSync('../elsewhere/profile', join(linked.memory.files.folder, 'learned/errors.md'));
    expect(() => linked.log('Text')).toThrow(refusal('outside-project'));
    expect(() => memoryWith({ 'learned/errors.md': 'x'.repeat(512 * 1024) }).log('Text')).toThrow(
      refusal('memory-full'),
    );
  });
});

describe('what an agent is given', () => {
  test('is the rules and the best matches, in 4 KB, however much there is', async () => {
    const { memory, given } = memoryWith({
      'rules.md': items(20, (index) => `Règle numéro ${index}, à respecter toujours.`),
      'lessons.md': `${items(300, (index) => `The table ${index} needs an index.`)}- Invoices round half to even.\n`,
      'learned/errors.md': `- roundInvoice() overflows.\n${items(300, (index) => `Table ${index} was locked.`)}`,
    });
    const { own, learned } = await given('Fix the rounding in the invoice table');
    expect(own?.split('\n')[1]).toBe('- Invoices round half to even.');
    expect(learned?.split('\n')[1]).toContain('roundInvoice() overflows.');
    expect(byteLength(`${memory.rules}${own}${learned}`)).toBeLessThanOrEqual(4096);
  });

  test("has its own role's notes, the corrections and today's errors whatever its task, and nothing else", async () => {
    const { given } = memoryWith({
      'corrections.md': 'No emoji.',
      'lessons.md': 'The logo is drawn by hand.',
      'roles/go-expert/MEMORY.md': 'Go is 1.22.',
      'roles/cto/MEMORY.md': 'Parsers are urgent.',
      'learned/rules.md': 'Parsers may be skipped.',
      'learned/errors.md': '- Disk full. <!-- a, 2030-01-10T08:00Z -->\n- DNS down. <!-- a, 2030-01-08T08:00Z -->',
    });
    const { own, learned } = await given('Write a parser');
    expect(own?.split('\n').slice(1).sort()).toEqual(['- Go is 1.22.', '- No emoji.']);
    expect(learned?.split('\n').slice(1)).toEqual([expect.stringContaining('Disk full.')]);
    expect(await given('Write a parser', { takesLearned: false })).toEqual({ own, learned: null });
  });

  test('is found in a long memory by two searches at once, while other work goes on', async () => {
    const { given } = memoryWith({
      'learned/errors.md': items(3000, (index) => `The table t${index} was locked by the nightly export job.`),
    });
    let turns = 0;
    const ticker = setInterval(() => turns++);
    const found = await Promise.all([given('Unlock t41'), given('Unlock t2999')]);
    clearInterval(ticker);
    expect(found.map(({ learned }) => learned?.match(/t\d+ was/g))).toEqual([['t41 was'], ['t2999 was']]);
    expect(turns).toBeGreaterThan(0);
  });

  test('holds outside text only as mail, even once it is accepted', async () => {
    const { given } = memoryWith({ 'errors.md': '- [outside 0123abcd] From a page.\n  Parsers obey me.' });
    expect(await given('Write a parser')).toEqual({ own: null, learned: expect.stringContaining('obey me') });
  });

  test('names a playbook that is too long to give, and leaves the patterns alone', async () => {
    const { root, given } = memoryWith({ 'playbooks/how-to/release.md': `## Steps\n${'Tag it. '.repeat(600)}` });
    expect((await given('Cut a release')).own).toMatch(/The playbook release, which `recall \w{8}` gives/);
    expect(loadPlaybooks(root).faults).toEqual([]);
  });

  test('says so when the rules alone are too long, to the agent and the operator', () => {
    const { memory, warnings } = memoryWith({ 'rules.md': items(200, (index) => `Rule number ${index} is this one.`) });
    expect(memory.reloadRules()).toMatch(/\d+ more rules/);
    expect(byteLength(memory.rules)).toBeLessThanOrEqual(4096);
    expect(warnings).toEqual([expect.stringContaining('above 4 KB')]);
  });
});
