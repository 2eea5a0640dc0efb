import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Checkout, tryGit } from '../../git/git.ts';
import { readable, splitPaths } from '../../git/paths.ts';
import type { Environment } from '../../system/project.ts';
import { forNode } from './node.ts';
import { forPython } from './python.ts';

export async function suggestCheck(checkout: Checkout): Promise<Suggestion | null> {
  const sources = await sourcesOf(checkout);
  return (
    forNode(sources) ??
    // A Python package with a Rust extension also has a Cargo.toml, but is tested from Python.
    (/maturin|setuptools[-_]rust/.test(sources.read('pyproject.toml')) ? forPython(sources) : null) ??
    forCargo(sources) ??
    forGo(sources) ??
    (sources.has('mix.exs') ? { setup: 'mix deps.get', check: 'mix test' } : null) ??
    forPython(sources) ??
    forMake(sources)
  );
}

function forCargo({ has, read }: Sources): Suggestion | null {
  if (!has('Cargo.toml')) return null;
  // If the workspace root is itself a package, plain `cargo test` tests only that package.
  const isWorkspace = /^\[workspace[\].]/m.test(read('Cargo.toml')) && !/^default-members\b/m.test(read('Cargo.toml'));
  return { setup: 'cargo fetch', check: isWorkspace ? 'cargo test --workspace' : 'cargo test' };
}

function forGo({ has, tracks }: Sources): Suggestion | null {
  // A vendored project needs no download. With go.work, list the modules: `./...` covers only one.
  const setup = tracks('vendor/modules.txt') ? undefined : 'go mod download';
  if (tracks('go.work')) return { setup, check: 'modules=$(go list -m -f "{{.Path}}/...") && go test $modules' };
  return has('go.mod') ? { setup, check: 'go test ./...' } : null;
}

/** Guesses commands from a Makefile. Never picks `install`, which writes outside the project. */
function forMake({ read }: Sources): Suggestion | null {
  const makefile = ['GNUmakefile', 'makefile', 'Makefile'].map(read).find(Boolean) ?? '';
  const targets = [...makefile.matchAll(/^([^\s#:=][^\n#:=]*)::?(?![:=])/gm)].flatMap((rule) => rule[1]?.split(/\s+/));
  const [setup, check] = [
    ['setup', 'deps', 'bootstrap'],
    ['test', 'check'],
  ].map((names) => names.find((name) => targets.includes(name)));
  const phony = [...makefile.replace(/\\\r?\n/g, ' ').matchAll(/^\.PHONY *:([^#\n]*)/gm)].flatMap((rule) =>
    rule[1]?.split(/\s+/),
  );
  // Pass -B unless the target is .PHONY, or a folder named `test` would make `make test` a no-op.
  const make = (target: string): string => `make ${phony.includes(target) ? '' : '-B '}${target}`;
  return check ? { setup: setup && make(setup), check: make(check) } : null;
}

export type Suggestion = { setup?: string; check: string };

export type Sources = {
  root: string;
  env: Environment;
  tracked: string[];
  has(...files: string[]): boolean;
  /** Whether git tracks any of the files. An ignored lock file would be missing in worktrees. */
  tracks(...files: string[]): boolean;
  read(file: string): string;
};

async function sourcesOf(checkout: Checkout): Promise<Sources> {
  const { path: root, env } = checkout;
  const tracked = splitPaths((await tryGit(checkout, ['ls-files', '-z'])).stdout).map(readable);
  const has = (...files: string[]): boolean => files.some((file) => existsSync(join(root, file)));
  return {
    root,
    env,
    tracked,
    has,
    tracks: (...files) => (tracked.length > 0 ? files.some((file) => tracked.includes(file)) : has(...files)),
    read: (file) =>
      has(file) && statSync(join(root, file)).isFile() ? new TextDecoder().decode(readFileSync(join(root, file))) : '',
  };
}
