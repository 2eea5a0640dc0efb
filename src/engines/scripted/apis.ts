import type { ServerResponse } from 'node:http';
import type { Engine } from '../../protocol/role.ts';
import { parseCodexRequest, replyToCodex } from './codex-api.ts';
import { parseGeminiRequest, replyToGemini } from './gemini-api.ts';
import { type ModelReply, streamReply } from './model-reply.ts';
import { type ModelRequest, parseModelRequest } from './model-request.ts';

type Api = {
  path: RegExp;
  parse(raw: string, url: string): ModelRequest;
  reply(response: ServerResponse, request: ModelRequest, reply: ModelReply, wordMs: number): Promise<void>;
  /** The tool that a syscall is. */
  syscall(name: string): string;
};

/** What each engine speaks to its model. */
export const APIS: Record<Engine, Api> = {
  claude: {
    path: /^\/v1\/messages(\?|$)/,
    parse: parseModelRequest,
    reply: streamReply,
    syscall: (name) => `mcp__nexus__${name}`,
  },
  codex: {
    path: /^\/v1\/responses$/,
    parse: parseCodexRequest,
    reply: replyToCodex,
    syscall: (name) => `mcp__nexus__${name.replaceAll('-', '_')}`,
  },
  gemini: {
    path: /:streamGenerateContent/,
    parse: parseGeminiRequest,
    reply: replyToGemini,
    syscall: (name) => `mcp_nexus_${name}`,
  },
};
