import { expect, test } from 'vitest';
import { Kernel } from '../../kernel/driver.ts';
import { playChallenge } from './arguments.ts';

test.each(['security', 'architecture', 'incident', 'infrastructure', 'migration'])(
  'in full mode, a goal of the class %s is done after its reviews, an audit and a challenge',
  (name) => {
    const kernel = new Kernel();
    kernel.begin('boss');
    kernel.do('classify', { class: name }, 'boss');
    kernel.do('setMode', { id: 't1', mode: 'full' }, 'operator');
    const summary = kernel
      .gates()
      .map((gate) => `## ${gate.replace(/ \w+$/, '')}\nSo.`)
      .join('\n');
    expect(kernel.finish('boss', { files: [], summary }).state).toBe('reviewing');
    playChallenge(kernel, 'challenger', 'survived');
    expect(kernel.task('t1').state).toBe('done');
    expect(kernel.state.tasks.findLast(({ review }) => review)).toMatchObject({
      role: 'session-sentinel',
      review: { verdict: 'approve' },
    });
  },
);
