import { expect, onTestFinished, test } from 'vitest';
import { startModel } from '../../src/engines/scripted/model.ts';

async function asked(tools: string[]) {
  const model = await startModel();
  onTestFinished(() => model.close());
  const response = fetch(`${model.url}/v1/messages?beta=true`, {
    method: 'POST',
    body: JSON.stringify({
      model: 'any',
      system: 'You are the agent `api`.',
      tools: tools.map((name) => ({ name })),
      messages: [{ role: 'user', content: 'Go.' }],
    }),
  });
  return { api: model.agent('api'), reply: response.then((answer) => answer.text()) };
}

test('the scripted model refuses a tool that the request did not offer, and sends none of that reply', async () => {
  const { api, reply } = await asked(['Read', 'Edit']);
  const calls = [
    { tool: 'Read', input: { file_path: 'refused.txt' } },
    { tool: 'Bash', input: { command: 'true' } },
  ];
  await expect(api.replies({ calls })).rejects.toThrow('api was not offered Bash, only Read, Edit');

  await api.replies({ calls: [{ tool: 'Edit', input: {} }] });
  expect(await reply).toContain('"name":"Edit"');
  expect(await reply).not.toMatch(/Bash|refused\.txt/);
});
