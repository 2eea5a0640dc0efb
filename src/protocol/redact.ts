export const REDACTED = '[redacted]';

export const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{0,50}-----|$)/g;

export const TOKENS = [
  /\b(?:sk-(?=[\w-]{0,200}\d)|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|whsec_|pypi-Ag|AIza)[\w-]{16,}/g,
  /\b(?:npm|hf)_[A-Za-z\d]{30,}|\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\bSG\.[\w-]{16,}\.[\w-]{16,}/g,
  /\b(?:GOCSPX-|ya29\.|AGE-SECRET-KEY-1|do[opr]_v1_|dckr_pat_|hvs\.|sntry[su]_)[\w-]{24,}|(?<=\bAccountKey=)[\w+/]{86}==/g,
  /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+/g,
  /(?<=hooks\.slack\.com\/services\/)[\w/]+/g,
];

/** Secrets that follow a label. The first group is the label, which is kept, and the rest of the match is the secret. */
const LABELLED = [
  /(:\/\/[^/@\s:]{0,100}:)(?![$<[{])[^/\s]{1,200}(?=@)/g,
  /(\b(?:Bearer|Authorization: {0,3}(?:Basic|Token)) {1,3})(?=[a-z]{0,200}[\d=_+])[\w+/.=~-]{12,}/gi,
  /(\bcurl [^\n]{0,200}(?:-u|--user) ["']?[^\s:]{1,100}:)(?![$<[{])[^\s"']+/g,
  /([A-Z\d]_PASS=["']?)(?![$<[{])[^\s"'`,;&]{4,}/g,
  // Require a long value with a digit, since many `_KEY` variables name only a column or a cache entry.
  /([A-Z\d]_KEY=["']?)(?=[\w+/=-]{0,200}\d)[\w+/=-]{16,}/g,
];

const NAME = '(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|secret|private)[ _-]?key)';
const ASSIGNED = new RegExp(
  `(${NAME}["'\`]?(?: {0,3}[=:] {0,3}| is )|--[\\w-]{0,20}${NAME} )("[^"\\n]+"|'[^'\\n]+'|\`?[^\\s"'\`,;&]+)`,
  'gi',
);

/** Redacts secrets by their format. Secrets from the environment have already been removed by value. */
export function redact(text: string): string {
  const untokened = [PRIVATE_KEY, ...TOKENS].reduce((rest, pattern) => rest.replace(pattern, REDACTED), text);
  return redactLabelled(untokened, () => true);
}

/** Redacts the value after a label such as `password=`, if `confirms` returns true for it. */
export function redactLabelled(text: string, confirms: (label: string, value: string) => boolean): string {
  const blank = (whole: string, label: string): string =>
    confirms(label, whole.slice(label.length)) ? label + REDACTED : whole;
  return LABELLED.reduce((rest, pattern) => rest.replace(pattern, blank), text).replace(
    ASSIGNED,
    (whole, label: string, value: string) => (isSecret(label, value) ? blank(whole, label) : whole),
  );
}

export function redactFields<Value>(value: Value): Value;
export function redactFields(value: unknown): unknown {
  if (typeof value === 'string') return redact(value);
  if (Array.isArray(value)) return value.map(redactFields);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, redactFields(item)]));
}

/** Whether a labelled value looks like a secret. Error text such as "token is expired" must not be redacted. */
function isSecret(label: string, quoted: string): boolean {
  const value = quoted.replace(/^["'`]|["'`]$/g, '');
  if (value.length < 4 || /^[$<[{(=]|^(process\.env|os\.environ|ENV\b)/.test(value)) return false;
  if (label.endsWith('=') || (/^pass|^secret/i.test(label) && /^["']/.test(quoted))) return true;
  return value.length >= 20 || (value.length >= 6 && /\d/.test(value) && /[a-z]/i.test(value));
}
