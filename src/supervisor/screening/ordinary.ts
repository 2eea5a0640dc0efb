// Distinguishes real secrets from defaults, placeholders and references to variables.

const STOCK_WORDS = [
  'my|your|our|the|some|a|an|new|old|no|not|very|super|top|real|strong|secure|insecure|wrong|bad|invalid|to|in|here|goes',
  'password|passwd|passphrase|pass|pwd|pw|secret|token|api|access|auth|key|user|name|login|admin|root|guest|app|db',
  'test|testing|dev|development|prod|production|staging|local|localhost|default|demo|example|sample|dummy|fake|mock',
  'change|replace|me|this|it|todo|placeholder|redacted|hidden|value|string|foo|bar|baz|qux|abc|x',
  'true|false|yes|on|off|none|null|nil|undefined|empty|enabled|disabled|required|optional',
  'postgres|postgresql|mysql|mariadb|mongo|redis|rabbitmq|minio|elastic',
].join('|');

const STOCK = new RegExp(`^(?:${STOCK_WORDS}|[^\\p{L}])*$`, 'iu');

/** Matches references such as `$NAME`, `${NAME}`, `{{name}}`, `<name>` and `%s`, but not every leading `$`. */
const REFERENCE = /^\$([A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*)$|\$[{(]|\{[\w .{-]*\}|^<.*>$|^\[.*\]$|^%(\w+%|\(\w+\)s|[sv])$/;

export function isPlaceholder(value: string): boolean {
  if (value.length > 60) return false;
  if (REFERENCE.test(value) || /^your[-_ ]|[-_ ]here$/i.test(value)) return true;
  // A common word with up to three digits is still a placeholder. More digits make it a possible secret.
  return value.replace(/0?123(4(5(6(7(8(90?)?)?)?)?)?)?|0{4,}/, '').replace(/\D/g, '').length < 4 && STOCK.test(value);
}

export function hasRandomRun(value: string, length: number): boolean {
  const isMixed = (run: string): boolean => /\d[a-z]+\d|[a-z]\d+[a-z]/i.test(run);
  return (value.match(/[a-z\d]+/gi) ?? []).some((run) => run.length >= length && isMixed(run.slice(0, 200)));
}

export function percentDecoded(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (codes) => Buffer.from(codes.replaceAll('%', ''), 'hex').toString());
}

/** Captures a URL's user, password and host. Does not match `http://host:80?to=a@b`. */
export const URL_LOGIN = /:\/\/([^/@\s:"'`]{0,100}):(?!\d{1,5}[?#])([^/\s"'`]{1,200})@([\w.-]{1,200})/g;
