import { mkdirSync, realpathSync, statSync } from 'node:fs';
import { execa } from 'execa';
import * as z from 'zod';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { VERSION } from '../../protocol/version.ts';
import { awakeTimeout } from '../../system/awake.ts';
import { maskedDescriptors } from '../../system/descriptors.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Program } from '../../terminal/pane.ts';

type Trust = Record<string, { trusted_hash: string }>;

const Hook = z.object({ key: z.string(), currentHash: z.string(), source: z.string() });
const Answer = z.object({
  id: z.literal(2),
  result: z.object({ data: z.array(z.object({ hooks: z.array(Hook) })) }).optional(),
});

/** By program and time of change. Our hooks are the same at every launch. */
const known = new Map<string, Trust>();

/**
 * What makes Codex run the hooks in `args`, and no others, without a review: their hashes, which only it can give. Its
 * flag for skipping the review would cover a cloned project's hooks too.
 */
export async function trustFor({ file, args, cwd, env }: Program): Promise<Trust> {
  const identity = `${realpathSync(file)}:${statSync(file).mtimeMs}`;
  const trust = known.get(identity) ?? (await ask({ file, args, cwd, env }));
  known.set(identity, trust);
  return trust;
}

async function ask({ file, args, cwd, env }: Program): Promise<Trust> {
  mkdirSync(cwd, { recursive: true });
  const done = new AbortController();
  const server = execa(file, ['app-server', '--enable', 'hooks', ...args], {
    cwd,
    env,
    extendEnv: false,
    stdio: ['pipe', 'pipe', 'pipe', ...maskedDescriptors()],
    reject: false,
    cancelSignal: awakeTimeout(60_000, done.signal),
  });
  void server.then(() => done.abort());
  const requests = [
    { id: 1, method: 'initialize', params: { clientInfo: { name: 'nexus-tui', version: VERSION } } },
    { id: 2, method: 'hooks/list', params: { cwds: [cwd] } },
  ];
  server.stdin?.write(requests.map((request) => `${JSON.stringify(request)}\n`).join(''));
  let ours: z.infer<typeof Hook>[] = [];
  for await (const line of server) {
    const answer = Answer.safeParse(parseJson(String(line))).data;
    if (!answer) continue;
    ours = answer.result?.data.flatMap(({ hooks }) => hooks).filter(({ source }) => source === 'sessionFlags') ?? [];
    // It ends with its input.
    server.stdin?.end();
  }
  const { stderr } = await server;
  if (ours.length === 0)
    throw new Refusal(
      'hooks-rejected',
      `Codex did not accept our hooks, and says "${headline(String(stderr), 300)}". Run \`codex doctor\`.`,
    );
  return Object.fromEntries(ours.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
}
