import { lintSource } from '@secretlint/core';
import { secretLintProfiler } from '@secretlint/profiler';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { PRIVATE_KEY, TOKENS } from '../../protocol/redact.ts';
import { hasRandomRun, isPlaceholder, percentDecoded, URL_LOGIN } from './ordinary.ts';

/** `value` tells this secret from any other, and is on one line, so that it is the same however it is indented. */
export type Shape = { what: string; value: string; start: number; end: number };

const LEFT_OUT = [
  // With it, whoever writes a file could exempt that file.
  'filter-comments',
  // It reads the real file system. The keys that it knows are found here by their content or their name.
  'gcp',
  // It misses keys that are encrypted, cut short, or of PGP or SEC 1.
  'privatekey',
  // These two know few schemes, and stop at every `user:pass@example.com`.
  'basicauth',
  'database-connection-string',
].map((name) => `@secretlint/secretlint-rule-${name}`);

const config = {
  rules: rules.filter(({ meta }) => !LEFT_OUT.includes(meta.id)).map((rule) => ({ id: rule.meta.id, rule })),
};

// It keeps every mark, and looks through them all at each new one, which is quadratic in the number of files.
secretLintProfiler.mark = () => undefined;

/** secretlint compares each finding with every other, so it is given a long text in parts. */
const PART = 32 * 1024;

/** Longer than any token, so that each lies whole in some part. */
const OVERLAP = 2048;

const ISSUERS: Record<string, string> = {
  '1password': 'a 1Password token',
  anthropic: 'an Anthropic key',
  aws: 'an AWS key',
  github: 'a GitHub token',
  linear: 'a Linear key',
  npm: 'an npm token',
  openai: 'an OpenAI key',
  sendgrid: 'a SendGrid key',
  shopify: 'a Shopify token',
  slack: 'a Slack token',
};

/** As documentation writes tokens. The last is the signature of the sample on jwt.io. */
const SAMPLE = /EXAMPLE|[Ee]xample|x{8}|X{8}|0{16}|\.SflKxwRJSMeKKF2QT4/;

/** Hosts that are no one's, or everyone's own, and those of a container network. */
const NO_REAL_HOST = /^[^.]*$|^127\.|^0\.0\.0\.0$|(^|\.)(example(\.\w+)?|test|invalid|localhost)$/i;

/** What has the shape of a secret. Some rules apply only to a file of a certain name, such as `.npmrc`. */
export async function findShapes(text: string, path: string): Promise<Shape[]> {
  const tokens = [...(await bySecretlint(text, path)), ...byIssuer(text)];
  return [...privateKeys(text), ...tokens.filter(({ value }) => !isSample(value)), ...urlPasswords(text)];
}

async function bySecretlint(text: string, filePath: string): Promise<Shape[]> {
  const shapes: Shape[] = [];
  for (let offset = 0; offset < text.length; offset += PART) {
    const content = text.slice(offset, offset + PART + OVERLAP);
    const source = { content, filePath, contentType: 'text' } as const;
    const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
    for (const { ruleId, range, data } of messages) {
      if (range[0] >= PART) continue;
      // The range of some rules starts at the label, and ends before the secret does.
      const quoted = Object.values(data ?? {}).findLast(
        (item) => typeof item === 'string' && content.includes(item, range[0]),
      );
      const value = (typeof quoted === 'string' ? quoted : content.slice(...range)).trim();
      const start = offset + content.indexOf(value, range[0]);
      const what = ISSUERS[ruleId.replace(/.*-rule-/, '')] ?? 'an access token';
      shapes.push({ what, value, start, end: start + value.length });
    }
  }
  return shapes;
}

function byIssuer(text: string): Shape[] {
  return TOKENS.flatMap((pattern) => [...text.matchAll(pattern)]).flatMap(({ 0: value, index: start }) => {
    const end = start + value.length;
    // Enough base64, as of an image, has every prefix somewhere.
    const isInBase64 = /[+/]/.test(text[start - 1] ?? '') && /^[+/][A-Za-z\d+/]{30}/.test(text.slice(end, end + 31));
    return isInBase64 ? [] : [{ what: 'an access token', value, start, end }];
  });
}

/** Also a name that only starts as a token does, such as the CSS class `sk-fading-circle-12`. */
function isSample(token: string): boolean {
  const isWord = (part: string): boolean => /^([A-Z]?[a-z]{0,15}|[A-Z]{1,15})\d{0,4}$/.test(part);
  return SAMPLE.test(token) || isPlaceholder(token) || token.split(/[-_./"']/).every(isWord);
}

/** Code that reads keys names their first line too, so only one that a body follows counts. */
function privateKeys(text: string): Shape[] {
  return [...text.matchAll(PRIVATE_KEY)].flatMap(({ 0: match, index }) => {
    let end = index;
    return match.split(/(?=-----BEGIN )/).flatMap((block) => {
      const start = end;
      end += block.length;
      const lines = [...block.replace(/\\[nr]/g, '  ').matchAll(/[A-Za-z\d+/]{32,}/g)];
      if (!/^[^\n]{0,50}PRIVATE KEY/.test(block) || (lines[0]?.index ?? Number.POSITIVE_INFINITY) > 300) return [];
      // Keys of one type start alike.
      const value = lines[Math.floor(lines.length / 2)]?.[0].slice(-200) ?? '';
      const isBody = /[\dA-Z].*[\dA-Z]/.test(value) && lines.some(([line]) => hasRandomRun(line, 8));
      return isBody ? [{ what: 'a private key', value, start, end }] : [];
    });
  });
}

function urlPasswords(text: string): Shape[] {
  return [...text.matchAll(URL_LOGIN)].flatMap(({ 1: user = '', 2: value = '', 3: host = '', index }) => {
    const password = percentDecoded(value);
    if (password.length < 6 || password === user || isPlaceholder(password) || SAMPLE.test(password)) return [];
    if (password === 'x-oauth-basic' || (NO_REAL_HOST.test(host) && !hasRandomRun(password, 6))) return [];
    const start = index + `://${user}:`.length;
    return [{ what: 'a URL with a password', value, start, end: start + value.length }];
  });
}
