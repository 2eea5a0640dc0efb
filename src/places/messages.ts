// What a supervisor and a holder say to each other. Bytes travel as base64.

import * as z from 'zod';
import type { History, Position } from '../git/transfer.ts';
import type { Size } from '../protocol/panes.ts';

/** Files by their path beneath the holder's root. Null deletes one. */
export type Files = Record<string, string | null>;

const id = z.int();
const objectId = z.string().regex(/^[\da-f]{40,64}$/);

/** The result of each call. A holder runs beside an agent's code, so nothing that it says is taken on trust. */
export const RESULTS = {
  hello: z.object({
    version: z.string(),
    root: z.string().regex(/^\/[^"\\\0]+$/),
    node: z.string(),
    url: z.url(),
    git: z.string(),
    claude: z.string(),
  }),
  checkOut: z.null(),
  snapshot: z.object({ tree: objectId, pack: z.string() }),
  untracked: z.array(z.string()),
  write: z.null(),
  /**
   * `results` are the lines that the recorder wrote, and `reports` are new JUnit files.
   * `installs` are the `direct_url.json` files that a setup left.
   */
  run: z.object({
    passed: z.boolean(),
    output: z.string(),
    timedOut: z.boolean().optional(),
    results: z.array(z.string()),
    reports: z.array(z.string()),
    installs: z.array(z.string()),
  }),
  start: z.null(),
  attach: z.object({ screen: z.string(), code: z.int().nullable() }),
  stop: z.null(),
};

export type Calls = {
  hello: null;
  /** The files change from the tree `from` to `tree`. `move` is set if HEAD has moved. */
  checkOut: {
    path: string;
    pack: string;
    from: string | null;
    tree: string;
    move: (Pick<History, 'refs' | 'shallow'> & { position: Position }) | null;
  };
  untracked: { path: string };
  snapshot: { path: string; known: string };
  /** `ignore` has the patterns that keep those files out of the work in `path`. */
  write: { files: Files; executable?: string[]; path?: string; ignore?: string[] };
  run: {
    command: string;
    args: string[];
    path: string;
    env: Record<string, string>;
    timeoutSeconds: number;
    isSetup: boolean;
    /** Set to record the tests. */
    recording?: { folder: string; selection: string | null };
  };
  start: { args: string[]; cwd: string; env: Record<string, string>; size: Size; folder: string; trusted: string[] };
  /** `sizes` are those of the conversation's files, as far as the supervisor has them. */
  attach: { sizes: Record<string, number>; size: Size };
  stop: null;
};

export type CallName = keyof Calls;
export type Result<Name extends CallName> = z.infer<(typeof RESULTS)[Name]>;

export type ToHolder =
  | { [Name in CallName]: { type: 'call'; id: number; name: Name; input: Calls[Name] } }[CallName]
  | { type: 'abort'; id: number }
  | { type: 'input'; bytes: string }
  | { type: 'resize'; size: Size }
  | { type: 'files'; files: Files }
  | { type: 'response'; id: number; status: number; contentType: string; body: string };

export const FromHolder = z.discriminatedUnion('type', [
  z.object({ type: z.literal('result'), id, value: z.unknown(), error: z.string().optional() }),
  z.object({ type: z.literal('progress'), id, text: z.string() }),
  z.object({ type: z.literal('output'), bytes: z.string() }),
  z.object({ type: z.literal('exit'), code: z.int(), signal: z.int().nullable() }),
  z.object({ type: z.literal('request'), id, path: z.enum(['/hook', '/mcp']), body: z.string() }),
  z.object({ type: z.literal('hang-up'), id }),
  z.object({ type: z.literal('status'), text: z.string() }),
  z.object({ type: z.literal('conversation'), name: z.string(), offset: z.int().nonnegative(), bytes: z.string() }),
]);
export type FromHolder = z.infer<typeof FromHolder>;

/** The exit code of the program that connects to a holder, if there is no holder. */
export const NO_HOLDER = 73;

/** Where Claude Code keeps its settings and its conversations, beneath the holder's root. */
export const CLAUDE_FOLDER = 'claude';
