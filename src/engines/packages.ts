import { existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { hasCode, ifPresent, readIfPresent } from '../system/files.ts';
import type { Environment } from '../system/project.ts';

/** A family of package managers. A project uses it if it has one of the `manifests`. */
type Ecosystem = {
  manifests: string[];
  /** Folders that hold only downloads and build results. `$NAME|path` is a variable, or else a path in the home. */
  caches: string[];
  /** The default registries, and the variables and `file key` settings that replace them. */
  hosts: string[];
  variables: string[];
  settings: string[];
  /** Whether building or testing downloads packages, so that a project with no setup needs the registry too. */
  fetchesAlways?: true;
};

const ECOSYSTEMS: Ecosystem[] = [
  {
    manifests: ['package.json'],
    caches: [
      ...['$npm_config_cache|.npm', '$YARN_CACHE_FOLDER|CACHE/yarn', '.yarn/berry', '.bun/install/cache'],
      ...['CACHE/pnpm', '.local/share/pnpm/store', 'Library/pnpm/store', 'CACHE/node', 'CACHE/node-gyp'],
    ],
    hosts: ['registry.npmjs.org', 'registry.yarnpkg.com'],
    variables: ['npm_config_registry', 'NPM_CONFIG_REGISTRY', 'YARN_NPM_REGISTRY_SERVER'],
    settings: ['.npmrc registry', '.yarnrc.yml npmRegistryServer'],
  },
  {
    manifests: ['pyproject.toml', 'setup.py', 'requirements.txt', 'Pipfile'],
    caches: ['$PIP_CACHE_DIR|CACHE/pip', '$UV_CACHE_DIR|CACHE/uv', 'CACHE/pypoetry'],
    hosts: ['pypi.org', 'files.pythonhosted.org'],
    variables: ['PIP_INDEX_URL', 'UV_DEFAULT_INDEX', 'UV_INDEX_URL'],
    settings: ['.config/pip/pip.conf index-url'],
  },
  {
    manifests: ['go.mod', 'go.work'],
    caches: ['$GOCACHE|CACHE/go-build', '$GOMODCACHE|go/pkg/mod', '$GOPATH/pkg|go/pkg'],
    hosts: ['proxy.golang.org', 'sum.golang.org'],
    variables: ['GOPROXY'],
    settings: ['.config/go/env GOPROXY'],
    fetchesAlways: true,
  },
  {
    manifests: ['Cargo.toml'],
    caches: ['$CARGO_HOME/registry|.cargo/registry', '$CARGO_HOME/git|.cargo/git', '$SCCACHE_DIR|CACHE/sccache'],
    hosts: ['index.crates.io', 'static.crates.io'],
    variables: [],
    settings: ['.cargo/config.toml registry'],
    fetchesAlways: true,
  },
  {
    manifests: ['pom.xml', 'build.gradle', 'build.gradle.kts'],
    caches: [
      '.m2/repository',
      '.m2/wrapper',
      ...['caches', 'wrapper', 'daemon', 'native', '.tmp'].map((name) => `.gradle/${name}`),
    ],
    hosts: ['repo.maven.apache.org', 'plugins.gradle.org'],
    variables: [],
    settings: [],
    fetchesAlways: true,
  },
];

const NOT_PROJECTS = /\.|^(node_modules|vendor|target|tests?|testdata|fixtures|examples|docs)$/;
const MAX_FOLDERS = 20;

/** The package caches that sandboxed commands may write. One that the project needs is created if it is missing. */
export function packageCaches(checkout: string, env: Environment): string[] {
  const home = env.HOME ?? '/';
  const system =
    process.platform === 'darwin' ? join(home, 'Library/Caches') : env.XDG_CACHE_HOME || join(home, '.cache');
  const used = ECOSYSTEMS.filter((each) => isUsed(each, checkout));
  return ECOSYSTEMS.flatMap((ecosystem) =>
    ecosystem.caches.flatMap((cache) => {
      const [, name = '', within = '', usual = ''] = /^(?:\$(\w+)([^|]*)\|)?(.*)$/.exec(cache) ?? [];
      const value = env[name] ?? (name === 'npm_config_cache' ? npmCacheIn(home) : undefined);
      const named = value && isAbsolute(value) && value + within;
      const folder = named || (usual.startsWith('CACHE/') ? usual.replace('CACHE', () => system) : join(home, usual));
      const isMacOnly = usual.startsWith('Library/') && process.platform !== 'darwin';
      try {
        if (used.includes(ecosystem) && !isMacOnly && existsSync(home)) mkdirSync(folder, { recursive: true });
        // The sandbox can make only a real path writable, and caches are often linked to a larger disk.
        return realpathSync(folder);
      } catch (error) {
        if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES', 'EROFS', 'EEXIST')) return [];
        throw error;
      }
    }),
  );
}

function npmCacheIn(home: string): string | undefined {
  const value = /^ *cache *= *["']?([^"'\r\n]+)/m.exec(readIfPresent(join(home, '.npmrc')) ?? '')?.[1];
  return value?.trim().replace(/^(~|\$\{HOME\})(?=\/)/, () => home);
}

/** The hosts from which the project's setup and check get their packages. */
export function registriesOf(checkout: string, env: Environment, hasSetup: boolean): string[] {
  const used = ECOSYSTEMS.filter((each) => isUsed(each, checkout) && (hasSetup || each.fetchesAlways));
  const hosts = used.flatMap(({ hosts: usual, variables, settings }) => {
    const values = settings.flatMap((setting) => {
      const [file = '', key] = setting.split(' ');
      const texts = [checkout, env.HOME ?? '/'].map((folder) => readIfPresent(join(folder, file)));
      return texts.join('\n').match(new RegExp(`^ *${key} *[=:].*`, 'gm')) ?? [];
    });
    const urls = [...variables.map((name) => env[name]), ...values].join(' ').match(/https?:\/\/[^\s,|"']+/g) ?? [];
    const named = urls.filter((url) => URL.canParse(url)).map((url) => new URL(url).hostname);
    return named.length > 0 ? named : usual;
  });
  return [...new Set(hosts)].filter((host) => /^[\w-]+(\.[\w-]+)+$/.test(host));
}

/** Looks two folders deep, for a repository with several projects such as `services/api/go.mod`. */
function isUsed({ manifests }: Pick<Ecosystem, 'manifests'>, folder: string, depth = 2): boolean {
  const names = ifPresent(() => readdirSync(folder), 'EACCES', 'ELOOP') ?? [];
  if (names.some((name) => manifests.includes(name))) return true;
  const inner = depth > 0 ? names.filter((name) => !NOT_PROJECTS.test(name)) : [];
  return inner.slice(0, MAX_FOLDERS).some((name) => isUsed({ manifests }, join(folder, name), depth - 1));
}
