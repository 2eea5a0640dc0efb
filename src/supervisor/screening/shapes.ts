import { lintSource } from '@secretlint/core';
import { secretLintProfiler } from '@secretlint/profiler';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { PRIVATE_KEY, TOKENS } from '../../protocol/redact.ts';
import { hasRandomRun, isPlaceholder, percentDecoded, URL_LOGIN } from './ordinary.ts';

export type Shape = { what: string; value: string; start: number; end: number };

const LEFT_OUT = [
  // Disabled, because this rule would let a comment in a file exempt that file from the search.
  'filter-comments',
  // This rule reads the real file system. Our own rules find the same keys by content or file name.
  'gcp',
  // This rule misses keys that are encrypted, truncated, or in PGP or SEC 1 format.
  'privatekey',
  // These two rules know few URL schemes, and flag every `user:pass@example.com`.
  'basicauth',
  'database-connection-string',
].map((name) => `@secretlint/secretlint-rule-${name}`);

const config = {
  rules: rules.filter(({ meta }) => !LEFT_OUT.includes(meta.id)).map((rule) => ({ id: rule.meta.id, rule })),
};

// Disable secretlint's profiler, whose cost is quadratic in the number of files.
secretLintProfiler.mark = () => undefined;

/** Long texts are searched in parts of this size, because secretlint compares every pair of findings. */
const PART = 32 * 1024;

/** Parts overlap by more than the longest token, so that every token lies wholly within some part. */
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

/** Matches sample tokens from documentation. The last pattern is the signature of the sample on jwt.io. */
const SAMPLE = /EXAMPLE|[Ee]xample|x{8}|X{8}|0{16}|\.SflKxwRJSMeKKF2QT4/;

const NO_REAL_HOST = /^[^.]*$|^127\.|^0\.0\.0\.0$|(^|\.)(example(\.\w+)?|test|invalid|localhost)$/i;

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
      // Prefer the value that the rule reports: some rules give a range that ends before the secret does.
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
    // Ignore a match inside base64 data, such as an image, where any token prefix can occur by chance.
    const isInBase64 = /[+/]/.test(text[start - 1] ?? '') && /^[+/][A-Za-z\d+/]{30}/.test(text.slice(end, end + 31));
    return isInBase64 ? [] : [{ what: 'an access token', value, start, end }];
  });
}

/** Whether a match is a sample token, or an ordinary name such as `sk-fading-circle` in CSS. */
function isSample(token: string): boolean {
  const isWord = (part: string): boolean => /^([A-Z]?[a-z]{0,15}|[A-Z]{1,15})\d{0,4}$/.test(part);
  return SAMPLE.test(token) || isPlaceholder(token) || token.split(/[-_./"']/).every(isWord);
}

/** Finds private keys. A BEGIN line counts only if key data follows, since code that parses keys has such lines. */
function privateKeys(text: string): Shape[] {
  return [...text.matchAll(PRIVATE_KEY)].flatMap(({ 0: match, index }) => {
    let end = index;
    return match.split(/(?=-----BEGIN )/).flatMap((block) => {
      const start = end;
      end += block.length;
      const lines = [...block.replace(/\\[nr]/g, '  ').matchAll(/[A-Za-z\d+/]{32,}/g)];
      if (!/^[^\n]{0,50}PRIVATE KEY/.test(block) || (lines[0]?.index ?? Infinity) > 300) return [];
      // Identify a key by its middle line, because keys of the same type start alike.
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
