import { expect, test } from 'vitest';
import { refusal } from '../refusal.ts';
import { Kernel, READER } from './driver.ts';

const engines = ({ state }: Kernel) => state.agents.map(({ engine, model }) => [engine, model]);

test("a goal's engine holds for the agents beneath it, and for no other goal", () => {
  const kernel = new Kernel();
  kernel.do('dispatch', { task: 'Build it', engine: 'local', model: 'big', origin: kernel.origin }, 'operator');
  kernel.start('boss');
  kernel.do('dispatch', { task: 'A part', origin: null }, 'boss');
  kernel.do('dispatch', { task: 'Look', role: READER, origin: kernel.origin }, 'operator');
  expect(engines(kernel)).toEqual([
    ['local', 'big'],
    ['local', null],
    [null, null],
  ]);
  expect(() =>
    kernel.do('dispatch', { task: 'More', to: READER, engine: 'codex', origin: kernel.origin }, 'operator'),
  ).toThrow(refusal('engine-fixed'));
});
