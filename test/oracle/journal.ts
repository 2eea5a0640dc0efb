import { OBSERVED, Oracle } from '../../src/oracle/oracle.ts';

export const DAY = 86_400_000;

/** An oracle, and the means to write the journal that it observes. Each step gives its evidence id. */
export function journal() {
  const oracle = new Oracle();
  let seq = 0;
  const team = {
    now: 1_800_000_000_000,
    ask: (question, files = []) => oracle.ask(question, files, team.now),
    write(type, fields) {
      seq++;
      if (OBSERVED.includes(type)) oracle.observe({ type, seq, at: team.now, ...fields });
      return `e${seq}`;
    },
    create: (id, goal) => team.write('task.created', { record: { id, goal } }),
    close(task, summary, files = ['src/db.js'], signals = {}) {
      const all = { memory: null, evolution: null, flag: null, recommendation: null, ...signals };
      const id = team.write('task.closed', { task, role: 'r', closing: { summary, signals: all, tree: `tree${seq}` } });
      team.write('task.committed', { task, commit: `commit${seq}`, files });
      return id;
    },
    check: (task, passed, output = '', command = 'npm test') =>
      team.write('task.checked', { task, role: 'r', result: { command, passed, output } }),
    end: (task, state, result = '') => team.write('task.ended', { task, state, result }),
    fixed(task, output, summary = 'Mended it', files = undefined) {
      team.check(task, false, output);
      team.close(task, summary, files);
      team.check(task, true);
    },
    unfixed(task, output) {
      team.check(task, false, output);
      team.end(task, 'failed');
    },
  };
  return team;
}
