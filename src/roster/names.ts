import { Refusal } from '../protocol/refusal.ts';
import { RoleName } from '../protocol/role.ts';
import { headline } from '../protocol/text.ts';
import { sha256 } from '../system/digest.ts';

/** A name is cut to this length, to leave room for a numeric suffix within the limit of 64 characters. */
const STEM_LENGTH = 58;

/** Makes a name from the first argument with letters or digits: "My Role" gives `my-role`. */
export function nameFrom(...given: string[]): string {
  const name = given.map(slug).find(Boolean);
  return name ?? `unnamed-${sha256(given.join()).slice(0, 6)}`;
}

export function slug(text: string): string {
  if (RoleName.safeParse(text).success) return text;
  return text
    .slice(0, 1000)
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/\b([cf])#/g, '$1sharp')
    .replace(/\bc\+\+/g, 'cpp')
    .replace(/[^a-z0-9_]+/g, '-')
    .replace(/^[-_]+/, '')
    .slice(0, 64)
    .replace(/-$/, '');
}

export function freeName(name: string, wishes: string[], isTaken: (name: string) => boolean): string {
  let free = wishes.map(slug).find((wish) => wish && !isTaken(wish));
  for (let number = 2; !free || isTaken(free); number++) free = `${name.slice(0, STEM_LENGTH)}-${number}`;
  return free;
}

export function requireRoleName(name: string): void {
  const [issue] = RoleName.safeParse(name).error?.issues ?? [];
  if (issue) throw new Refusal('invalid-name', `"${headline(name)}" cannot name a role: ${issue.message}.`);
}
