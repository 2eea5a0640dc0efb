import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Refusal } from '../../../protocol/refusal.ts';
import { byteLength } from '../../../protocol/text.ts';
import { ifPresent, readText } from '../../../system/files.ts';
import { insideProject } from '../../../system/inside.ts';

/** It goes whole to every gatekeeper. */
const MAX_BYTES = 32 * 1024;

export function readPrinciples(projectRoot: string): string {
  const text = textIn(projectRoot);
  if (byteLength(text) <= MAX_BYTES) return text;
  throw new Refusal('too-large', `${fileOf(projectRoot)} is above the limit of 32 KB. Shorten it.`);
}

/** Adds a line, once, and leaves the rest of the file as the person saved it. */
export function addPrinciple(projectRoot: string, principle: string): void {
  const text = textIn(projectRoot);
  if (text.includes(principle)) return;
  const lead = text === '' ? '# Principles\n\n' : text.endsWith('\n') ? '' : '\n';
  mkdirSync(dirname(fileOf(projectRoot)), { recursive: true });
  appendFileSync(fileOf(projectRoot), `${lead}- ${principle}\n`);
}

function textIn(projectRoot: string): string {
  return ifPresent(() => readText(fileOf(projectRoot))) ?? '';
}

function fileOf(projectRoot: string): string {
  return insideProject(projectRoot, join(projectRoot, '.nexus/agent-memory/principles.md'));
}
