import { appendFileSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ifPresent } from '../../../src/system/files.ts';

/** The test's handle on the fake `gh`. `env` has a PATH that holds only it and Node. */
export function fakeGitHub() {
  const folder = mkdtempSync(join(tmpdir(), 'nexus-gh-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  symlinkSync(join(import.meta.dirname, 'gh.js'), join(folder, 'gh'));
  symlinkSync(process.execPath, join(folder, 'node'));
  const add = (kind: string, record: object) => appendFileSync(join(folder, kind), `${JSON.stringify(record)}\n`);
  const all = (kind: string) =>
    (ifPresent(() => readFileSync(join(folder, kind), 'utf8')) ?? '')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return {
    folder,
    env: { PATH: folder, GH_STAND_IN: folder },
    all,
    logOut: () => add('logged-out', {}),
    issue(title: string, body: string | null, more = {}) {
      const number = all('issues').length + 1;
      add('issues', {
        number,
        title,
        body,
        state: 'open',
        html_url: `https://github.invalid/acme/shop/issues/${number}`,
        ...more,
      });
    },
    /** On issue 1. `owner` and `writer` have write access; everyone is shown as a member. */
    comment: (login: string, body: string, type = 'User') =>
      add('comments', {
        id: all('comments').length + 1,
        issue: 1,
        body,
        user: { login, type },
        author_association: 'MEMBER',
      }),
  };
}
