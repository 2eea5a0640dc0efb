import type { Connection } from '../client/connection.ts';
import type { Answer } from '../protocol/answers.ts';
import { COMMANDS, type CommandName } from '../protocol/commands.ts';
import type { Piece } from '../protocol/graph.ts';
import { diffLines, landingPage } from '../protocol/landing-text.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Project } from '../system/project.ts';

type Call = { connection: Connection; project: Project; input: unknown; print: (answer: Answer<unknown>) => void };

const { env } = process;

const STYLES: Record<Piece['tone'], number> = { plain: 0, strong: 1, dim: 2, bad: 31, good: 32, warn: 33, accent: 36 };

/** What these commands do in a terminal, beyond printing the supervisor's answer. */
export const IN_TERMINAL: Partial<Record<CommandName, (call: Call) => Promise<void>>> = {
  async landing({ connection, input, print }) {
    const { data } = await connection.call('landing', COMMANDS.landing.input.parse(input));
    print({ data, text: painted(landingPage(data)) });
  },

  async diff({ connection, input, print }) {
    const { data, text } = await connection.call('diff', COMMANDS.diff.input.parse(input));
    print({ data, text: data.diff ? painted(diffLines(data.diff)) : text });
  },

  async try({ connection, project, input, print }) {
    const answer = await connection.call('try', COMMANDS.try.input.parse(input));
    print(answer);
    await (await import('../ui/attach.ts')).attach({ project, env, agent: answer.data.name });
  },
};

/** The input of `land --edit`, with the message as the operator's editor left it. */
export async function withEditedMessage(connection: Connection, input: unknown): Promise<unknown> {
  const { edit, ...order } = COMMANDS.land.input.parse(input);
  const draft =
    order.message ?? (await connection.call('landing', { id: order.id, method: order.method })).data.message;
  const { editElsewhere } = await import('../ui/external-editor.ts');
  const message = await editElsewhere(`${draft}\n`, env);
  if (message.trim() === '') throw new Refusal('empty-message', 'The message is empty, so nothing was landed.');
  return { ...order, message };
}

function painted(lines: Piece[][]): string {
  const coloured = process.stdout.hasColors();
  const paint = ({ text, tone }: Piece): string =>
    coloured && tone !== 'plain' ? `\x1b[${STYLES[tone]}m${text}\x1b[0m` : text;
  return lines.map((line) => line.map(paint).join('')).join('\n');
}
