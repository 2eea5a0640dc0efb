// How a secret differs from the words that stand where one might: defaults, placeholders and references.

const STOCK_WORDS = [
  'my|your|our|the|some|a|an|new|old|no|not|very|super|top|real|strong|secure|insecure|wrong|bad|invalid|to|in|here|goes',
  'password|passwd|passphrase|pass|pwd|pw|secret|token|api|access|auth|key|user|name|login|admin|root|guest|app|db',
  'test|testing|dev|development|prod|production|staging|local|localhost|default|demo|example|sample|dummy|fake|mock',
  'change|replace|me|this|it|todo|placeholder|redacted|hidden|value|string|foo|bar|baz|qux|abc|x',
  'true|false|yes|on|off|none|null|nil|undefined|empty|enabled|disabled|required|optional',
  'postgres|postgresql|mysql|mariadb|mongo|redis|rabbitmq|minio|elastic',
].join('|');

const STOCK = new RegExp(`^(?:${STOCK_WORDS}|[^\\p{L}])*$`, 'iu');

/** `$NAME`, `${NAME}`, `{{name}}`, `<name>`, `%NAME%` and `%s`. A `$` before other text may well start a password. */
const REFERENCE = /^\$([A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*)$|\$[{(]|\{[\w .{-]*\}|^<.*>$|^\[.*\]$|^%(\w+%|\(\w+\)s|[sv])$/;

/** Such as `changeme`, `test-password-1`, `********` or `${DB_PASSWORD}`. */
export function isPlaceholder(value: string): boolean {
  if (value.length > 60) return false;
  if (REFERENCE.test(value) || /^your[-_ ]|[-_ ]here$/i.test(value)) return true;
  // A few digits leave a stock word what it is. More of them are a secret in themselves.
  return value.replace(/0?123(4(5(6(7(8(90?)?)?)?)?)?)?|0{4,}/, '').replace(/\D/g, '').length < 4 && STOCK.test(value);
}

/** Whether it has `length` letters and digits in a row, mixed as in no word or version number. */
export function hasRandomRun(value: string, length: number): boolean {
  const isMixed = (run: string): boolean => /\d[a-z]+\d|[a-z]\d+[a-z]/i.test(run);
  return (value.match(/[a-z\d]+/gi) ?? []).some((run) => run.length >= length && isMixed(run.slice(0, 200)));
}

/** A URL's password as its owner knows it. */
export function percentDecoded(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (codes) => Buffer.from(codes.replaceAll('%', ''), 'hex').toString());
}

/** The user, the password and the host of a URL of any scheme. A port before a query with an `@` is no password. */
export const URL_LOGIN = /:\/\/([^/@\s:"'`]{0,100}):(?!\d{1,5}[?#])([^/\s"'`]{1,200})@([\w.-]{1,200})/g;
