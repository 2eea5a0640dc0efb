import { parseEnv } from 'node:util';
import stripJsonComments from 'strip-json-comments';
import { parseAllDocuments } from 'yaml';

export type Setting = [name: string, value: string];

/** A line of dotenv, a shell script, INI, TOML, `.properties` or `.npmrc`, even one that is commented out. */
const ASSIGNMENT = /^[#;\s]*(?:export |set |const )?\s*(?:\/\/\S+:)?["']?([\w.$@-]+)["']?\s*(=>?|:)\s*(\S.*)$/;

/** The name is the first group, and the value the second. */
const INLINE = [
  // TOML's inline tables, and source code.
  /\b(\w{1,60})["']? {0,3}(?:=>|[=:,]) {0,3}["']([^"'\n]{1,500})["']/g,
  // XML.
  /<([\w-]{1,60})>([^<\n]{1,500})<\//g,
  // .netrc, and the connection strings of databases.
  /\b(password)[ \t]+(\S+)$/gm,
  /[;?& ](\w{1,40})=([^;&\s"']+)/g,
];

/** Each name and value that the file may be read to hold. A reading too many does no harm, so formats are not told apart. */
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
    // A file that is one key or token, or a list of them.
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
  // With a colon and several words, it is more likely a comment's sentence.
  return sign === ':' && value.includes(' ') ? [] : [[name, value]];
}

function parseJson(text: string): unknown {
  try {
    return /^[[{/]/.test(text) && JSON.parse(stripJsonComments(text, { trailingCommas: true }));
  } catch {
    // It is then read line by line.
    return null;
  }
}

function parseYaml(text: string): Setting[] {
  try {
    const documents = parseAllDocuments(text, { schema: 'failsafe', logLevel: 'silent', uniqueKeys: false });
    return documents.flatMap((document) => leaves(document.toJS(), ''));
  } catch {
    // An alias leads nowhere, or round in a circle. The file is read line by line as well.
    return [];
  }
}

function leaves(value: unknown, name: string): Setting[] {
  if (typeof value === 'string' || typeof value === 'number') return [[name, String(value)]];
  if (Array.isArray(value)) return value.flatMap((item) => leaves(item, name));
  // Beneath such a name, each key says only what its secret is for.
  const prefix = /(secrets|passwords|tokens|keys)$/i.test(name) ? `${name}.` : '';
  return Object.entries(value ?? {}).flatMap(([key, item]) => leaves(item, prefix + key));
}
