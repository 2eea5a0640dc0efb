import { parseEnv } from 'node:util';
import stripJsonComments from 'strip-json-comments';
import { parseAllDocuments } from 'yaml';
import { isDistinct, NAMING_NAME, SECRET_NAME } from '../secrets.ts';
import { hasRandomRun, isPlaceholder, percentDecoded, URL_LOGIN } from './ordinary.ts';

type Setting = [name: string, value: string];

/** Matches an assignment in dotenv, shell, INI, TOML, `.properties` or `.npmrc`, even if commented out. */
const ASSIGNMENT = /^[#;\s]*(?:export |set |const )?\s*(?:\/\/\S+:)?["']?([\w.$@-]+)["']?\s*(=>?|:)\s*(\S.*)$/;

const INLINE = [
  /\b(\w{1,60})["']? {0,3}(?:=>|[=:,]) {0,3}["']([^"'\n]{1,500})["']/g,
  /<([\w-]{1,60})>([^<\n]{1,500})<\//g,
  // Passwords in .netrc, and database connection strings.
  /\b(password)[ \t]+(\S+)$/gm,
  /[;?& ](\w{1,40})=([^;&\s"']+)/g,
];

/** Extracts name and value pairs from a settings file. All formats are tried, since extra pairs do no harm. */
export function settingsIn(fileName: string, content: string): Setting[] {
  const text = content.replace(/\r\n?/g, '\n').trim();
  const json = parseJson(text);
  if (json) return leaves(json, '');
  const lines = text.split('\n').filter((line) => line.length < 10_000);
  if (/pgpass/.test(fileName)) return lines.map((line) => ['password', line.split(':').slice(4).join(':')]);
  return [
    ...(/\.ya?ml\b/i.test(fileName) ? parseYaml(text) : []),
    ...(/env/i.test(fileName)
      ? Object.entries(parseEnv(`${text}\n`)).flatMap(([name, value]) => leaves(value, name))
      : []),
    ...lines.flatMap(assigned),
    ...INLINE.flatMap((pattern) =>
      [...text.matchAll(pattern)].map(([, name = '', value = '']): Setting => [name, value]),
    ),
    // Also handle a file that contains only a key or token, or a list of them.
    ...lines
      .filter((line) => /^[^\s=#]+={0,2}$/.test(line) && !/^\w{1,30}=$|^\[|:$/.test(line))
      .map((line): Setting => [lines.length === 1 ? fileName : '', line]),
  ];
}

function assigned(line: string): Setting[] {
  const [, name, sign, rest] = ASSIGNMENT.exec(line.trim().replace(/\s{2,}/g, ' ')) ?? [];
  if (!name || !rest) return [];
  const [, , quoted] = /^("""|["'`])((?:\\.|[^\\])*?)\1/.exec(rest) ?? [];
  if (quoted !== undefined) return [quoted, quoted.replace(/\\(["'\\$])/g, '$1')].map((value) => [name, value]);
  const value = rest.replace(/ [#;].*/, '');
  // A colon followed by several words is more likely a sentence in a comment than a setting.
  return sign === ':' && value.includes(' ') ? [] : [[name, value]];
}

function parseJson(text: string): unknown {
  try {
    return /^[[{/]/.test(text) && JSON.parse(stripJsonComments(text, { trailingCommas: true }));
  } catch {
    // Not valid JSON, so the caller will parse the file line by line.
    return null;
  }
}

function parseYaml(text: string): Setting[] {
  try {
    const documents = parseAllDocuments(text, { schema: 'failsafe', logLevel: 'silent', uniqueKeys: false });
    return documents.flatMap((document) => leaves(document.toJS(), ''));
  } catch {
    // A YAML alias is undefined or circular. The caller also parses the file line by line.
    return [];
  }
}

function leaves(value: unknown, name: string): Setting[] {
  if (typeof value === 'string' || typeof value === 'number') return [[name, String(value)]];
  if (Array.isArray(value)) return value.flatMap((item) => leaves(item, name));
  // Prefix child keys with a parent such as `secrets`, so that `secrets.db` looks like a secret.
  const prefix = /(secrets|passwords|tokens|keys)$/i.test(name) ? `${name}.` : '';
  return Object.entries(value ?? {}).flatMap(([key, item]) => leaves(item, prefix + key));
}

/** `isClear` means that the secret can be redacted everywhere, because it cannot also be an ordinary word. */
type SecretValue = { value: string; isClear: boolean };

/** Matches setting names whose value is secret even if it is a plain word. `CACHE_KEY` does not match. */
const PASSWORD_NAME = /PASSW|PASSPHRASE|SECRET|(^|_)(\w{0,5}PASS|PWD?|PIN|SALT|PEPPER)(_|$)/i;

const ABOUT_NAME =
  /_(URL|URI|ENDPOINT|HOST|DOMAIN|ISSUER|AUDIENCE|REGION|USER|USERNAME|EMAIL|PREFIX|HEADER|SCOPES?|ALGORITHM|ENCODER|HASHER|TTL|TIMEOUT|EXPIR\w+|LIFETIME|LENGTH|LIMIT|SIZE|SECONDS|MS|AGE)$|^MAX_/i;

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Shorter values are not treated as secrets, because they occur in too many innocent files. */
const MIN_LENGTH = 6;

export function secretsInSetting(name: string, setting: string): SecretValue[] {
  const lines = setting.trim().split(setting.includes('-----BEGIN') ? /\s*\n\s*|\\n/ : /\n/);
  if (lines.length > 1) return lines.flatMap((line) => secretsInSetting(name, line));
  const [value = ''] = lines;
  // Skip the header lines, which are the same in every OpenSSH key.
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

/** Returns a URL's password, and any key in its user name or path, as in a DSN or a webhook URL. */
function secretsInUrl(url: string): string[] {
  const passwords = [...url.matchAll(URL_LOGIN)].flatMap(([, user, password = '']) =>
    password === user ? [] : [password, percentDecoded(password)],
  );
  return [...passwords, ...url.split(/[^\w-]+/).filter((part) => hasRandomRun(part, 16) || UUID.test(part))];
}
