import { expect, test } from 'vitest';
import { parseFrontMatter } from '../../src/system/front-matter.ts';
import { refusal } from '../refusal.ts';

test('keeps the body exactly, rules and blank lines included', () => {
  const body = '\n  first  \n---\nto: nobody\n---\n\n';
  expect(parseFrontMatter(`---\nto: api\n---\n${body}`)).toEqual({ fields: { to: 'api' }, body });
});

test.each([
  ['blank lines before it', '\n  \n---\nto: api\n---\nhi', { to: 'api' }, 'hi'],
  ['trailing spaces', '--- \t\nto: api  \n---  \nhi', { to: 'api' }, 'hi'],
  ['capitals in keys', '---\nTO: Api\nreplyTo: m1\n---\nhi', { to: 'Api', replyto: 'm1' }, 'hi'],
  ['no keys', '---\n---\nhi', {}, 'hi'],
  ['no body', '---\nto: api\n---', { to: 'api' }, ''],
  ['a rule inside a value', '---\nnote: |\n  a\n  ---\n  b\n---\nhi', { note: 'a\n---\nb\n' }, 'hi'],
])('reads a file with %s', (_, text, fields, body) => {
  expect(parseFrontMatter(text)).toEqual({ fields, body });
});

test.each([
  ['', refusal('no-front-matter')],
  ['# Title\n---\nto: api\n---\n', refusal('no-front-matter')],
  ['---\nto: api\nhi', refusal('unclosed-front-matter')],
  ['\n---\nto: api\nnote: use when: ever\n---\n', refusal('invalid-yaml', /line 4\b/i)],
  ['---\nto: api\nTo: web\n---\n', refusal('repeated-key', /line 3\b.* "?to\b/i)],
  ['---\nto:api\n---\n', refusal('invalid-front-matter')],
  ['---\nto: *api\n---\n', refusal('invalid-yaml')],
])('refuses %j with its cause', (text, cause) => {
  expect(() => parseFrontMatter(text)).toThrow(cause);
});

test('front matter that is too long to parse quickly is refused, and a long body is not', () => {
  const long = ': %'.repeat(100_000);
  expect(() => parseFrontMatter(`---\na${long}\n---\n`)).toThrow(refusal('too-large', '32'));
  expect(parseFrontMatter(`---\na: b\n---\n${long}`).body).toBe(long);
});
