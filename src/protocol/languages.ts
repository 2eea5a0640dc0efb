type Language = { extensions: string[]; words: RegExp };

function language(extensions: string, words: string): Language {
  return { extensions: extensions.split(' '), words: new RegExp(`(?<![\\w-])(?:${words})(?![\\w+#])`, 'i') };
}

/**
 * Programming languages, keyed by the word that roles use in `domains`. Shell, SQL, markup and config are left out,
 * because every project has them and every engineer writes them.
 */
const LANGUAGES = new Map(
  Object.entries({
    c: language('c', 'c(?:89|99|11|17|23| code| language| library)|in c'),
    clojure: language('clj cljs cljc', 'clojure(?:script)?'),
    cpp: language('cpp cc cxx hpp hh', 'c\\+\\+\\d*|cpp'),
    csharp: language('cs', 'c#|csharp|dotnet'),
    dart: language('dart', 'dart|flutter'),
    elixir: language('ex exs heex', 'elixir'),
    erlang: language('erl hrl', 'erlang'),
    fortran: language('f90 f95 f03 f08', 'fortran'),
    fsharp: language('fsx fsi', 'f#|fsharp'),
    go: language('go', 'golang|goroutines?'),
    haskell: language('hs', 'haskell'),
    java: language('java', 'java|maven'),
    javascript: language('js jsx mjs cjs', 'javascript'),
    julia: language('jl', 'julia'),
    kotlin: language('kt', 'kotlin'),
    lua: language('lua', 'lua'),
    nix: language('nix', 'nix(?:os)?'),
    ocaml: language('ml mli', 'ocaml'),
    perl: language('pl pm', 'perl'),
    php: language('php', 'php|laravel|symfony'),
    python: language('py pyi', 'python'),
    r: language('r rmd', 'rstats|tidyverse|in r'),
    ruby: language('rb', 'ruby|rails'),
    rust: language('rs', 'rust|cargo|clippy|borrow checker'),
    scala: language('scala', 'scala|sbt'),
    solidity: language('sol', 'solidity'),
    swift: language('swift', 'swift(?:ui)?'),
    terraform: language('tf', 'terraform'),
    typescript: language('ts tsx mts cts', 'typescript'),
    zig: language('zig', 'zig'),
  }),
);

const BY_EXTENSION = new Map([...LANGUAGES].flatMap(([name, { extensions }]) => extensions.map((end) => [end, name])));

const THIRD_PARTY = /(?:^|\/)(?:vendor|vendored|third[_-]party|node_modules|deps|Pods|fixtures|testdata)\//;

export function isThirdParty(path: string): boolean {
  return THIRD_PARTY.test(path);
}

function languageOf(path: string): string | undefined {
  return isThirdParty(path) ? undefined : BY_EXTENSION.get(/\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? '');
}

export function languagesOf(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => languageOf(path) ?? []))];
}

export function languagesNamedIn(text: string): string[] {
  return [...LANGUAGES].flatMap(([name, { words }]) => (words.test(text) ? name : []));
}

export function extensionsOf(domain: string): string[] {
  return LANGUAGES.get(domain)?.extensions ?? [];
}

export function languageShares(paths: string[]): Record<string, number> {
  const sources = paths.flatMap((path) => languageOf(path) ?? []);
  const counts = new Map<string, number>();
  for (const name of sources) counts.set(name, (counts.get(name) ?? 0) + 1);
  return Object.fromEntries([...counts].map(([name, files]) => [name, files / sources.length]));
}
