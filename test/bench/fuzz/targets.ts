import assert from 'node:assert';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import * as z from 'zod';
import { readBrief } from '../../../src/features/gatekeeper/records/read-brief.ts';
import { MAX_BRIEF_BYTES } from '../../../src/features/gatekeeper/records.ts';
import { Frame, Opening } from '../../../src/features/links/records.ts';
import { parseClosing } from '../../../src/kernel/tasks/closing.ts';
import { concernsOf } from '../../../src/kernel/tasks/concerns.ts';
import { COMMANDS, isCommandName } from '../../../src/protocol/commands.ts';
import { Event } from '../../../src/protocol/events.ts';
import { MAX_TEXT_BYTES } from '../../../src/protocol/limits.ts';
import { PaneRequest, TerminalInput } from '../../../src/protocol/panes.ts';
import { Refusal } from '../../../src/protocol/refusal.ts';
import { Closing } from '../../../src/protocol/task.ts';
import { Hello, Request } from '../../../src/protocol/wire.ts';
import { readDropped } from '../../../src/store/bus.ts';
import { coerceToolInput } from '../../../src/supervisor/commands/tool-input.ts';
import { parseLoosely } from '../../../src/system/front-matter.ts';
import { readLines } from '../../../src/system/lines.ts';
import { Decoder } from '../../../src/terminal/decoder.ts';
import { brief, markdown } from '../../fixtures/briefs.ts';
import { closing, WRITER, withWorker } from '../../kernel/driver.ts';

/** `parse` says whether it took the input. It may throw a `Refusal`; anything else is a crash. */
export type Target = { samples: string[]; limit: number; parse(text: string, folder: string): boolean };

const json = (...values: object[]) => values.map((value) => JSON.stringify(value));
const COMMIT = 'a'.repeat(40);

/** Passes the input on in chunks, as a terminal or a socket does. */
function chunksOf(text: string): string[] {
  const size = text.length > 2000 ? 4096 : 1 + (text.length % 7);
  return Array.from({ length: Math.ceil(text.length / size) }, (_, index) => text.substr(index * size, size));
}

/** The supervisor's servers drop a line that is not JSON. */
function readJson<Schema extends z.ZodType>(line: string, schema: Schema): z.infer<Schema> | undefined {
  try {
    return schema.safeParse(JSON.parse(line)).data;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** A team that has given a task over one link, and been called over another. */
function linkedTeam() {
  const kernel = withWorker();
  kernel.do('link', { name: 'far', key: 'k', place: { host: 'box', folder: '/far' } }, 'operator');
  kernel.do('link', { name: 'home', key: 'l', place: null });
  kernel.dispatch('abroad', { team: 'far' }, 'boss');
  kernel.house('abroad');
  kernel.do('pushed', { agent: 'abroad', base: COMMIT });
  return { kernel, state: kernel.state };
}
const linked = linkedTeam();

export const TARGETS: Record<string, Target> = {
  keys: {
    samples: [
      'ab\r\x7f\x1bx😀',
      '\x1b[A\x1b[1;5C\x1bOP\x1b[3~\x1b[97;5u\x1b[27;5;13~',
      '\x1b[<0;10;5M\x1b[<64;1;1m',
      '\x1b[200~one\ntwo\x1b[201~q',
      '\x1b]11;rgb:00/00/00\x07',
    ],
    limit: MAX_TEXT_BYTES,
    parse(text) {
      const inputs: unknown[] = [];
      const decoder = new Decoder(
        (more) => inputs.push(more),
        () => undefined,
      );
      try {
        for (const chunk of chunksOf(text)) decoder.feed(chunk);
      } finally {
        decoder.stop();
      }
      // The supervisor drops a dashboard that sends it anything else.
      for (const input of inputs.flat().slice(0, 1000)) TerminalInput.parse(input);
      return inputs.length > 0;
    },
  },
  'bus files': {
    samples: [
      '---\nto: api\nfrom: ci\ntype: Question\nreply-to: m1\n---\n\nIs it green?\n',
      '\ufeff---\r\nTo: 7\r\n---\r\nHi',
    ],
    limit: 2 * MAX_TEXT_BYTES,
    parse(text, folder) {
      writeFileSync(join(folder, 'drop.md'), text);
      return readDropped(join(folder, 'drop.md')).text !== '';
    },
  },
  closings: {
    samples: [
      closing('Done.\nMet: 1-2 and 3\n```\n### MEMORY HANDOFF\n```\n---'),
      '**Memory handoff:** A\r\n2. Evolution signal - none.\r\n## Cross-agent flags\r\n_None_\r\nDISPATCH RECOMMENDATION: B',
    ],
    limit: MAX_TEXT_BYTES,
    parse(text) {
      const parsed = parseClosing(text);
      if (parsed) concernsOf({ criteria: ['One'], closing: Closing.parse({ ...parsed, tree: '' }) }, []);
      return parsed !== null;
    },
  },
  'front matter': {
    samples: [
      '---\nname: a\ndescription: Use when: asked\n  user: "hi"\ntools: [Read, Grep]\n---\nBody\n',
      '---\nname: &a b\nmodel: *a\nhooks:\n  Stop:\n    - {command: x}\ndescription: |\n  Text\n---\n',
    ],
    limit: 1024 * 1024,
    parse: (text) => typeof parseLoosely(text).body === 'string',
  },
  briefs: {
    samples: [
      markdown(),
      markdown({ files: ['`a/{b,c}.ts:12` (new), d.ts and e.ts - why'], revises: 'p1' }),
      ...json(brief()),
    ],
    limit: MAX_BRIEF_BYTES,
    parse: (text) => Boolean(readBrief(text).brief),
  },
  'wire frames': {
    samples: json(
      { wire: 1, version: '1', channel: 'commands', pid: 1, env: { A: 'b' }, folder: '/' },
      {
        type: 'call',
        id: 1,
        name: 'dispatch',
        input: { task: 'Do', files: ['a/**'], criteria: '- A\n- B', name: 'x' },
      },
      { type: 'call', id: 2, name: 'send', input: { to: 'api@far', text: 'Hi', type: 'question', replyTo: 'm1' } },
      { type: 'input', agent: 'api', inputs: [{ type: 'key', name: 'a', bytes: 'a' }] },
      { key: 'k', name: 'home', ending: false },
    ),
    limit: MAX_TEXT_BYTES,
    parse(text) {
      const stream = new PassThrough();
      const lines: string[] = [];
      readLines(stream, (line) => lines.push(line));
      for (const chunk of chunksOf(`${text}\n`)) stream.emit('data', chunk);
      stream.destroy();
      assert(lines.join('\n') === text, 'Framing changed the text.');
      const frame = readJson(lines[0], z.union([Hello, Request, PaneRequest, Opening]));
      if (frame?.type !== 'call' || !isCommandName(frame.name)) return frame !== undefined;
      const { input } = COMMANDS[frame.name];
      return input.safeParse(coerceToolInput(input, frame.input, ['/project'])).success;
    },
  },
  'link frames': {
    samples: json(
      { received: 1 },
      ...[
        { kind: 'mail', id: 'm1', from: 'db', to: 'api', ref: null, type: 'question', replyTo: 'm1', text: 'Hi' },
        { kind: 'receipt', id: 'm1', bounce: 'Gone.' },
        { kind: 'task', role: WRITER, text: 'Port it', base: COMMIT },
        { kind: 'cancel', ref: 1 },
        { kind: 'blocked', ref: 1, text: 'A prompt.' },
        { kind: 'result', ref: 1, done: true, text: 'Done.', commit: COMMIT, costUsd: 1 },
      ].map((parcel) => ({ number: 1, parcel })),
    ),
    limit: MAX_TEXT_BYTES,
    parse(text) {
      const frame = readJson(text, Frame);
      if (!frame) return false;
      for (const link of ['far', 'home']) {
        const kernel = Object.assign(linked.kernel, { state: linked.state, journal: [] });
        if ('parcel' in frame) kernel.do('parcelArrived', { link, ...frame });
        else kernel.do('acknowledged', { link, number: frame.received });
        // An entry that does not read back would stop the next start.
        for (const entry of kernel.journal) Event.parse(JSON.parse(JSON.stringify(entry)));
      }
      return true;
    },
  },
};

export function takes({ parse }: Target, text: string, folder: string): boolean {
  try {
    return parse(text, folder);
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
