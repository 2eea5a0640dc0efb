import { existsSync } from 'node:fs';
import { redact } from '../protocol/redact.ts';
import { plain, visible } from '../protocol/text.ts';
import type { Environment } from '../system/project.ts';

/** Matches names of secret variables. Short words must be whole, so that `KEYBOARD` and `BYPASS` do not match. */
export const SECRET_NAME =
  /(^|_)(KEYS?|APIKEY|PASS|PAT|AUTH|AUTHORIZATION|DSN|HEADERS)(_|$)|TOKEN(?!I)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE/i;
export const NAMING_NAME = /^GIT_CONFIG_KEY_|_(NAME|MODE|TYPE|METHOD|PROVIDER|FILE|PATH|DIR|SOCK|STORE|HELPER)$/i;
const URL_PASSWORD = /^\w[\w+.-]*:\/\/[^/@\s:]*:([^/@\s]+)@/;

/** Matches 20 mixed letters and digits, which look like a token and not like a word or a version. */
const RANDOM_RUN = /(?<![a-z\d])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20}/i;

/** Matches a variable's name and its `=`, `:` or `=>`, as printed by `env`, JSON and common languages. */
const ASSIGNMENT = /\b(\w+)["'\]]{0,2} ?(?:=>|=|:) ?["']?/g;

/** A text that shows at least this many environment variables is treated as a dump of the environment. */
export const DUMP_SIZE = 4;

/** These fields are never redacted, because the supervisor needs their exact values later. */
const OUR_FIELDS = ['path', 'transcript', 'commit', 'base', 'tree', 'expected', 'snapshot', 'branch'];

/** Tracks secret values, and removes them from text before it is journalled, mailed or logged. */
export class Secrets {
  #known: { value: string; name: string }[] = [];
  readonly #env: Record<string, string[]> = Object.create(null);
  #hidden = new WeakMap<object, unknown>();

  get known(): readonly { value: string; name: string }[] {
    return this.#known;
  }

  add(value: string, name: string): void {
    if (this.#known.some((secret) => secret.value === value)) return;
    this.#known = [...this.#known, { value, name }].sort((a, b) => b.value.length - a.value.length);
    this.#hidden = new WeakMap();
  }

  /** Forgets an expired token, because each known secret makes redaction slower. */
  forget(value: string): void {
    this.#known = this.#known.filter((secret) => secret.value !== value);
  }

  /** Marks a variable as secret whatever its value. A short or common value is hidden only as `NAME=value`. */
  addWhole(value: string, name: string): void {
    const isOrdinary = value.length < 8 || /^([a-z]{1,11}|\s*)$/i.test(value);
    this.add(isOrdinary ? `${name}=${value}` : value, name);
    this.addFrom({ [name]: value });
    // Also hide each token within the value, since a program may print a header's value without its name.
    for (const part of value.split(/[\s,;]+/)) if (part.length >= 8 && /\d/.test(part)) this.add(part, name);
  }

  addFrom(env: Environment): void {
    for (const [name, value = ''] of Object.entries(env)) {
      const values = this.#env[name] ?? [];
      if (!values.includes(value)) this.#env[name] = [...values, value].sort((a, b) => b.length - a.length);
      for (const secret of secretsIn(name, value)) this.add(secret, name);
    }
    this.#hidden = new WeakMap();
  }

  nameIn(text: string): string | undefined {
    return this.#known.find(({ value }) => text.includes(value))?.name;
  }

  /** Like `hide`, but also redacts text that only looks like a secret. Use it for text that other agents see. */
  scrub(text: string): string {
    return redact(this.hide(text));
  }

  /** Redacts text that will be committed, even where an escape sequence splits a secret. */
  forCommitting(text: string): string {
    return visible(this.scrub(plain(this.hide(text))));
  }

  /** Like `hide`, but caches the result. `value` must be immutable. */
  hideOnce<Value extends object>(value: Value): Value;
  hideOnce(value: object): unknown {
    if (!this.#hidden.has(value)) this.#hidden.set(value, this.hide(value));
    return this.#hidden.get(value);
  }

  hide<Value>(value: Value): Value;
  hide(value: unknown): unknown {
    if (typeof value === 'string') {
      const blanked = hideEnvironment(value, this.#env, DUMP_SIZE);
      return this.#known.reduce((text, secret) => text.replaceAll(secret.value, `[redacted ${secret.name}]`), blanked);
    }
    if (Array.isArray(value)) return value.map((item) => this.hide(item));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, OUR_FIELDS.includes(key) ? item : this.hide(item)]),
    );
  }
}

/** Redacts `NAME=value` pairs that match `env`, if the text has `atLeast` of them or more. */
export function hideEnvironment(text: string, env: Environment | Record<string, string[]>, atLeast = 1): string {
  const names = new Set<string>();
  let blanked = '';
  let done = 0;
  for (const { 0: assignment, 1: name = '', index } of text.matchAll(ASSIGNMENT)) {
    if (!Object.hasOwn(env, name) || index < done) continue;
    const start = index + assignment.length;
    const printed = [env[name] ?? []]
      .flat()
      .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
      .find((form) => text.startsWith(form, start));
    if (!printed || /\w/.test(text[start + printed.length] ?? '')) continue;
    names.add(name);
    blanked += `${text.slice(done, start)}[redacted]`;
    done = start + printed.length;
  }
  return names.size >= atLeast ? blanked + text.slice(done) : text;
}

/** Returns a variable's secrets, except words like `postgres` that also occur in ordinary text. */
function secretsIn(name: string, value: string): string[] {
  const password = URL_PASSWORD.exec(value)?.[1];
  const isPath = value.startsWith('/');
  const isNamed = SECRET_NAME.test(name) && !NAMING_NAME.test(name) && !(isPath && existsSync(value));
  const isRandom = !isPath && RANDOM_RUN.test(value);
  // Treat each line of a multi-line key as a secret, since keys are often printed line by line.
  const parts = password ? [password] : isNamed || isRandom ? value.split(/\r?\n/) : [];
  return parts.filter(isDistinct);
}

/** Whether a secret is unusual enough to be redacted everywhere without garbling ordinary text. */
export function isDistinct(secret: string): boolean {
  return secret.length >= 12 || (secret.length >= 8 && /\d/.test(secret));
}
