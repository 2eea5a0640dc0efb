import { expect, test } from 'vitest';
import { readBrief } from '../../../src/features/gatekeeper/records/read-brief.ts';
import { markdown } from '../../fixtures/briefs.ts';
import { refusal } from '../../refusal.ts';

const read = (parts: Record<string, unknown>) => readBrief(markdown(parts)).brief;

test.each([
  '- [the form](src/a.ts#L12)\n- **src/b.ts**: the route',
  '- [src/a.ts](https://example.invalid/a)\n- src/b.ts <!-- perhaps -->',
  '| File | Why |\n|---|---|\n| src/a.ts | the form |\n| `src/b.ts` | its route, too |',
  'src/a.ts src/b.ts',
])('the files in %j are found, so that overlaps and holds see them', (files) => {
  expect(read({ files }).files).toEqual(['src/a.ts', 'src/b.ts']);
});

test('globs, brackets and spaces in a path are kept', () => {
  const files = ['**/test/**', '**/*.ts', 'app/[id]/(shop)/page.tsx', 'docs/My notes.md'];
  expect(read({ files }).files).toEqual(files);
});

test('a reviewer may be in bold, or behind a label', () => {
  expect(read({ reviewers: ['**api-expert**', 'Security: deep-reviewer'] }).reviewers).toEqual([
    'api-expert',
    'deep-reviewer',
  ]);
});

test('front matter and longer headings give the same brief', () => {
  const text = markdown()
    .replace('## change', '## Proposed change')
    .replace('## risks', '## Risks and mitigations')
    .replace('## files', '## Files touched');
  expect(readBrief(`---\nauthor: Ann\nrevises: p2\n---\n${text}`)).toEqual({ brief: read({}), revises: 'p2' });
});

test("a template's comment is no answer", () => {
  expect(() => read({ effort: '<!-- How long? -->' })).toThrow(refusal('incomplete-brief'));
});
