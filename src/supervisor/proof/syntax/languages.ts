export type Language = 'javascript' | 'typescript' | 'tsx' | 'python' | 'go' | 'rust';

const LANGUAGES: [RegExp, Language][] = [
  [/\.([cm]?js|jsx)$/, 'javascript'],
  [/(?<!\.d)\.[cm]?ts$/, 'typescript'],
  [/\.tsx$/, 'tsx'],
  [/\.py$/, 'python'],
  [/\.go$/, 'go'],
  [/\.rs$/, 'rust'],
];

/** The language of a file, if proof has a parser for it. */
export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(([pattern]) => pattern.test(path))?.[1];
}
