import { isDistinct, NAMING_NAME, SECRET_NAME } from '../secrets.ts';
import { hasRandomRun, isPlaceholder, percentDecoded, URL_LOGIN } from './ordinary.ts';

/** One that `isClear` can be blanked wherever it occurs. Any other might also be a word in a task. */
export type SecretValue = { value: string; isClear: boolean };

/** Even a plain word is a secret under such a name, which is not so under `CACHE_KEY` or `AUTH`. */
const PASSWORD_NAME = /PASSW|PASSPHRASE|SECRET|(^|_)(\w{0,5}PASS|PWD?|PIN|SALT|PEPPER)(_|$)/i;

/** Settings about a secret, such as `TOKEN_TTL`. */
const ABOUT_NAME =
  /_(URL|URI|ENDPOINT|HOST|DOMAIN|ISSUER|AUDIENCE|REGION|USER|USERNAME|EMAIL|PREFIX|HEADER|SCOPES?|ALGORITHM|ENCODER|HASHER|TTL|TIMEOUT|EXPIR\w+|LIFETIME|LENGTH|LIMIT|SIZE|SECONDS|MS|AGE)$|^MAX_/i;

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** A shorter one occurs in too many honest files. */
const MIN_LENGTH = 6;

/** What is secret in one of the operator's settings. */
export function secretsInSetting(name: string, setting: string): SecretValue[] {
  const lines = setting.trim().split(setting.includes('-----BEGIN') ? /\s*\n\s*|\\n/ : /\n/);
  if (lines.length > 1) return lines.flatMap((line) => secretsInSetting(name, line));
  const [value = ''] = lines;
  // Every key of OpenSSH starts with the same two lines.
  if (/^-----|^b3BlbnNzaC1r/.test(value)) return [];
  const clear = (secret: string): SecretValue => ({ value: secret, isClear: isDistinct(secret) });
  const isUsable = (secret: string): boolean => secret.length >= MIN_LENGTH && !isPlaceholder(secret);
  if (value.includes('://')) return secretsInUrl(value).filter(isUsable).map(clear);
  if (!isUsable(value) || (/^(~|\.{0,2})\/[\w./-]*$/.test(value) && !hasRandomRun(value, 16))) return [];
  const words = name.replace(/([a-z\d])([A-Z])/g, '$1_$2').replace(/\W/g, '_');
  const isAbout = NAMING_NAME.test(words) || ABOUT_NAME.test(words);
  if (!isAbout && PASSWORD_NAME.test(words)) return [clear(value)];
  if (!isAbout && SECRET_NAME.test(words) && (isDistinct(value) || hasRandomRun(value, MIN_LENGTH)))
    return [clear(value.replace(/^(Bearer|Basic|Token) /i, ''))];
  if (/\s/.test(value)) return [];
  const isMixed = value.length >= 10 && /[A-Z]/.test(value) && hasRandomRun(value, 6) && !/^\d{4}-\d\d-/.test(value);
  return isMixed || hasRandomRun(value, 12) || UUID.test(value) ? [{ value, isClear: hasRandomRun(value, 20) }] : [];
}

/** The password, and a key in place of the user or in the path, as a DSN or a webhook has. */
function secretsInUrl(url: string): string[] {
  const passwords = [...url.matchAll(URL_LOGIN)].flatMap(([, user, password = '']) =>
    password === user ? [] : [password, percentDecoded(password)],
  );
  return [...passwords, ...url.split(/[^\w-]+/).filter((part) => hasRandomRun(part, 16) || UUID.test(part))];
}
