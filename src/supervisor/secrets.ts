import type { Environment } from '../system/project.ts';

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH(?!OR)|COOKIE|PRIVATE|DSN/i;
const URL_PASSWORD = /^\w[\w+.-]*:\/\/[^/@\s:]*:([^/@\s]+)@/;

/** Values that must reach neither the journal, the bus nor a log. */
export class Secrets {
  /** What stands in for each value. */
  readonly #labels = new Map<string, string>();

  add(value: string, name: string): void {
    this.#labels.set(value, `[redacted ${name}]`);
  }

  /** A word such as `postgres` is also a password in many an environment, and blanking it would garble every task. */
  addFrom(env: Environment): void {
    for (const [name, value = ''] of Object.entries(env)) {
      const secret =
        URL_PASSWORD.exec(value)?.[1] ?? (SECRET_NAME.test(name) && !/^(\/[\w.@-]+)+\/?$/.test(value) ? value : '');
      if (secret.length >= 12 || (secret.length >= 8 && /\d/.test(secret))) this.add(secret, name);
    }
  }

  /** The value with every secret in its strings replaced. */
  hide<Value>(value: Value): Value;
  hide(value: unknown): unknown {
    if (typeof value === 'string') {
      let text = value;
      for (const [secret, label] of this.#labels) if (text.includes(secret)) text = text.replaceAll(secret, label);
      return text;
    }
    if (Array.isArray(value)) return value.map((item) => this.hide(item));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.hide(item)]));
  }
}

/** A failing check often dumps its environment, in which any value may be private. */
export function hideEnvironment(output: string, env: Environment): string {
  return output.replace(/^(\s*(?:declare -x |export )?["']?(\w+)["']?(?:=|: ?))(.+)$/gm, (line, start, name, rest) => {
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    return value && rest.includes(value) ? `${start}[redacted]` : line;
  });
}
