import { existsSync } from 'node:fs';
import { redact } from '../protocol/redact.ts';
import { plain, visible } from '../protocol/text.ts';
import type { Environment } from '../system/project.ts';

/** Whole words, or `KEYBOARD` and `BYPASS` would count; and not `GIT_CONFIG_KEY_0` or `SECRET_NAME`, which name things. */
export const SECRET_NAME =
  /(^|_)(KEYS?|APIKEY|PASS|PAT|AUTH|AUTHORIZATION|DSN|HEADERS)(_|$)|TOKEN(?!I)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE/i;
export const NAMING_NAME = /^GIT_CONFIG_KEY_|_(NAME|MODE|TYPE|METHOD|PROVIDER|FILE|PATH|DIR|SOCK|STORE|HELPER)$/i;
const URL_PASSWORD = /^\w[\w+.-]*:\/\/[^/@\s:]*:([^/@\s]+)@/;

/** No word or version number is this long and mixes letters with digits. */
const RANDOM_RUN = /(?<![a-z\d])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20}/i;

/** A name and what joins it to its value, as `env`, `export`, JSON and the dumps of common languages print them. */
const ASSIGNMENT = /\b(\w+)["'\]]{0,2} ?(?:=>|=|:) ?["']?/g;

/** Fewer of the environment's variables than this in one text are someone's own words, not a dump. */
export const DUMP_SIZE = 4;

/** Fields that the supervisor fills in and goes on to use. A variable may well hold a commit or a folder's name. */
const OUR_FIELDS = ['path', 'transcript', 'commit', 'base', 'tree', 'expected', 'snapshot', 'branch'];

/** Values that must reach neither the journal, the bus nor a log. */
export class Secrets {
  /** Longest first, as one may contain another. */
  #known: { value: string; name: string }[] = [];
  /** Each variable's values in all the environments that were seen. */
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

  /** For a token that no longer opens anything. Each that is kept is looked for in every text. */
  forget(value: string): void {
    this.#known = this.#known.filter((secret) => secret.value !== value);
  }

  /** A variable that is private whatever it holds. A short word or number would garble every text, so it goes with its name. */
  addWhole(value: string, name: string): void {
    const isOrdinary = value.length < 8 || /^([a-z]{1,11}|\s*)$/i.test(value);
    this.add(isOrdinary ? `${name}=${value}` : value, name);
    this.addFrom({ [name]: value });
    // A program may print a header's value without its name.
    for (const part of value.split(/[\s,;]+/)) if (part.length >= 8 && /\d/.test(part)) this.add(part, name);
  }

  addFrom(env: Environment): void {
    for (const [name, value = ''] of Object.entries(env)) {
      const values = this.#env[name] ?? [];
      // Longest first, as one may begin with another.
      if (!values.includes(value)) this.#env[name] = [...values, value].sort((a, b) => b.length - a.length);
      for (const secret of secretsIn(name, value)) this.add(secret, name);
    }
    this.#hidden = new WeakMap();
  }

  /** The name of a secret that the text holds. */
  nameIn(text: string): string | undefined {
    return this.#known.find(({ value }) => text.includes(value))?.name;
  }

  /** For text that outlives its task or reaches other agents: also blanks what only has the shape of a secret. */
  scrub(text: string): string {
    return redact(this.hide(text));
  }

  /** A model's words, fit for a file that the project commits. An escape sequence must not split a secret in two. */
  forCommitting(text: string): string {
    return visible(this.scrub(plain(this.hide(text))));
  }

  /** `hide`, for a value that never changes and is asked for at every command. */
  hideOnce<Value extends object>(value: Value): Value;
  hideOnce(value: object): unknown {
    if (!this.#hidden.has(value)) this.#hidden.set(value, this.hide(value));
    return this.#hidden.get(value);
  }

  /** The value with every secret in its strings replaced, and every dump of the environment blanked. */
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

/** Blanks each value that follows its variable's name, if the text has that many. In a dump, any may be private. */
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

/** A word such as `postgres` is also a password in many an environment, and blanking it would garble every task. */
function secretsIn(name: string, value: string): string[] {
  const password = URL_PASSWORD.exec(value)?.[1];
  const isPath = value.startsWith('/');
  const isNamed = SECRET_NAME.test(name) && !NAMING_NAME.test(name) && !(isPath && existsSync(value));
  const isRandom = !isPath && RANDOM_RUN.test(value);
  // A key of many lines is often printed a line at a time.
  const parts = password ? [password] : isNamed || isRandom ? value.split(/\r?\n/) : [];
  return parts.filter(isDistinct);
}

/** Whether a secret can be blanked wherever it occurs, without garbling other words. */
export function isDistinct(secret: string): boolean {
  return secret.length >= 12 || (secret.length >= 8 && /\d/.test(secret));
}
