import { expect, test } from 'vitest';
import { memberName, parseMember } from '../../../src/features/debate/records.ts';
import { Kernel } from '../../kernel/driver.ts';
import { refusal } from '../../refusal.ts';

const engines = ({ state }: Kernel) => state.agents.map(({ engine, model }) => [engine, model]);

function council(seats: string[]) {
  const kernel = new Kernel();
  const chair = { chair: 'evidence-validator', chairRunsOn: { engine: 'codex' } };
  kernel.do(
    'council',
    { file: 'a', text: 'A.', members: seats.map(parseMember), ...chair, origin: kernel.origin },
    'operator',
  );
  return kernel;
}

test("a role sits once for each engine and model, and a seat does not take the chair's", () => {
  expect(engines(council(['deep-qa', 'deep-qa:opus', 'Deep-QA@Gemini:Pro']))).toEqual([
    ['codex', null],
    [null, null],
    [null, 'opus'],
    ['gemini', 'Pro'],
  ]);
  expect(() => council(['deep-qa@codex', 'deep-qa@codex'])).toThrow(refusal('repeated-seat'));
});

test("a seat's model may hold the signs that part a seat", () => {
  expect(memberName(parseMember('qa@local:qwen3:30b@v1'))).toBe('qa@local:qwen3:30b@v1');
  expect(parseMember('qa:a@b')).toEqual({ role: 'qa', model: 'a@b' });
  for (const seat of ['@codex', 'qa@', 'qa:--yolo']) expect(() => parseMember(seat)).toThrow(refusal('invalid-seat'));
});
