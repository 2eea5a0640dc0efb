import type { Checkout } from '../git/git.ts';
import { forNode } from './suggest/node.ts';
import { forPython } from './suggest/python.ts';
import { type Sources, type Suggestion, sourcesOf } from './suggest/sources.ts';

/** The commands that a project's build files imply for making a fresh worktree ready, and for testing it. */
export async function suggestCheck(checkout: Checkout): Promise<Suggestion | null> {
  const sources = await sourcesOf(checkout);
  return (
    forNode(sources) ??
    // A Python package with an extension in Rust has a Cargo.toml too, and is tested from Python.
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
  // In a workspace whose top is a package, plain `cargo test` tests only that.
  const isWorkspace = /^\[workspace[\].]/m.test(read('Cargo.toml')) && !/^default-members\b/m.test(read('Cargo.toml'));
  return { setup: 'cargo fetch', check: isWorkspace ? 'cargo test --workspace' : 'cargo test' };
}

function forGo({ has, tracks }: Sources): Suggestion | null {
  // `./...` stops at the edge of a module. A vendored project needs no download, and may have no way to make one.
  const setup = tracks('vendor/modules.txt') ? undefined : 'go mod download';
  if (tracks('go.work')) return { setup, check: 'modules=$(go list -m -f "{{.Path}}/...") && go test $modules' };
  return has('go.mod') ? { setup, check: 'go test ./...' } : null;
}

/** Never `install`, which writes outside the project. */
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
  // Otherwise, once there is a folder `test`, make finds it up to date and passes without running anything.
  const make = (target: string): string => `make ${phony.includes(target) ? '' : '-B '}${target}`;
  return check ? { setup: setup && make(setup), check: make(check) } : null;
}
