// The two ways to reach a holder, and the program that each of them runs.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type Machine, type PlaceConfig, PlacesConfig } from '../protocol/place.ts';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { readJsonFile } from '../system/json-file.ts';
import { packagePath } from '../system/package.ts';
import type { Environment } from '../system/project.ts';
import { runTool } from '../system/spawner.ts';
import { UNATTENDED } from '../system/ssh.ts';
import { userConfigFile } from '../system/user-config-file.ts';
import { kubernetes } from './kubernetes.ts';
import { NO_HOLDER } from './messages.ts';

/** One holder. `name` is never used again, but `checkout` is, so that a resumed conversation finds its paths. */
export type Site = { name: string; team: string; checkout: string; role: 'agent' | 'check' };

export type Transport = {
  /** The holder's root: an absolute path, or one in the home. */
  folder: string;
  /** Makes the pod, and waits until it runs. */
  create(signal: AbortSignal): Promise<void>;
  /** The command that runs a Node script there. */
  command(script: string): [string, string[]];
  /** Why the holder can never be reached again, or null if it may be. */
  whyGone(): Promise<string | null>;
  remove(): Promise<void>;
};

export function transportTo(place: PlaceConfig, site: Site, env: Environment): Transport {
  return 'ssh' in place ? ssh(place, site, env) : kubernetes(place, site, env);
}

export function readPlaces(env: Environment): ReturnType<typeof PlacesConfig.parse> {
  return readJsonFile(userConfigFile(env), PlacesConfig);
}

export function placeNamed(name: string, env: Environment): PlaceConfig {
  const { places } = readPlaces(env);
  const place = Object.hasOwn(places, name) && places[name];
  if (place) return place;
  const known = Object.keys(places).join(', ');
  throw new Refusal(
    'place-not-found',
    `There is no place "${headline(name, 40)}" under "places" in ${userConfigFile(env)}.${known && ` It has ${known}.`}`,
  );
}

function ssh(place: Machine, site: Site, env: Environment): Transport {
  const folder = `.nexus-tui/${site.team}-${site.checkout}`;
  // The operator's keys must not be usable from there. The script is encoded, since a login shell reads it first.
  const options = [...UNATTENDED, '-T', '-oForwardAgent=no', '-oForwardX11=no', '-oClearAllForwardings=yes'];
  const command: Transport['command'] = (script) => [
    'ssh',
    [...options, '--', place.ssh, `${place.node} -e 'eval(atob("${btoa(script)}"))'`],
  ];
  return {
    folder,
    create: async () => undefined,
    command,
    whyGone: async () => null,
    async remove() {
      const [file, args] = command(BOOTSTRAP);
      const input = `${JSON.stringify({ folder, name: site.name, order: 'end' })}\n`;
      const { code, stderr } = await runTool({ file, args, cwd: '/', env, input, maxBytes: Infinity });
      if (code !== 0 && code !== NO_HOLDER) throw new Refusal('place-failed', headline(stderr, 600));
    },
  };
}

/** What the bootstrap is told on its first line. With `files`, it starts a new holder. */
export type Opening = { folder: string; name: string; order: string; files?: string };

/** Reads the opening, unpacks the holder if that came with it, and leaves the rest to the holder's own code. */
export const BOOTSTRAP = `
const fs = require('fs'), path = require('path');
let text = '';
process.stdin.on('data', function read(chunk) {
  text += chunk;
  if (!text.endsWith('\\n')) return;
  process.stdin.off('data', read).pause();
  const opening = JSON.parse(text), root = path.resolve(process.env.HOME || '/', opening.folder);
  for (const [name, mode, bytes] of opening.files ? JSON.parse(require('zlib').gunzipSync(Buffer.from(opening.files, 'base64'))) : []) {
    const file = path.join(root, 'package', name);
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
    fs.rmSync(file, { force: true });
    fs.writeFileSync(file, bytes, { mode, encoding: 'base64' });
  }
  const holder = path.join(root, 'package/dist/holder.cjs');
  if (!fs.existsSync(holder)) process.exit(${NO_HOLDER});
  require(holder).connect(root, opening);
});`;

let packed: string | undefined;

/** The holder and all that it needs beside Node, so that an image has nothing of ours to keep up to date. */
export function holderFiles(): string {
  if (packed) return packed;
  const pty = dirname(createRequire(packagePath('package.json')).resolve('node-pty/package.json'));
  const within = (top: string, folder: string): string[] =>
    readdirSync(join(top, folder), { recursive: true, encoding: 'utf8' })
      .map((name) => join(folder, name))
      .filter((name) => statSync(join(top, name)).isFile() && !/\.map$|\.test\.js$|win32|__pycache__/.test(name));
  const own = [
    'package.json',
    'dist/holder.cjs',
    'dist/recorder.cjs',
    ...['hooks', 'agents/skills'].flatMap((folder) => within(packagePath(), folder)),
  ];
  const sources = [
    ...own.map((name) => [name, packagePath(name)] as const),
    ...['package.json', ...within(pty, 'lib'), ...within(pty, 'prebuilds')].map(
      (name) => [`node_modules/node-pty/${name}`, join(pty, name)] as const,
    ),
  ];
  packed = gzipSync(
    JSON.stringify(sources.map(([name, path]) => [name, statSync(path).mode, readFileSync(path, 'base64')])),
  ).toString('base64');
  return packed;
}
