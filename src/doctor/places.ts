import { newSite, startHolder } from '../places/holders.ts';
import { readPlaces, transportTo } from '../places/transport.ts';
import type { PlaceConfig } from '../protocol/place.ts';
import { messageOf } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import type { Environment } from '../system/project.ts';
import { combine, type Finding, ok, warning } from './finding.ts';

const TIMEOUT_SECONDS = 60;

/** Starts an agent's pod in each place, runs Claude Code there with no model, and removes the pod. */
export async function checkPlaces(oldest: string, env: Environment): Promise<Finding> {
  const places = Object.entries(readPlaces(env).places);
  return places.length > 0
    ? combine(await Promise.all(places.map(([name, place]) => check(name, place, oldest, env))))
    : ok('none is defined');
}

async function check(name: string, place: PlaceConfig, oldest: string, env: Environment): Promise<Finding> {
  const site = newSite('doctor', `try-${process.pid}`, 'agent');
  const remedy = `Goals cannot run on ${name} until this is fixed.`;
  try {
    const { link, hello } = await startHolder(place, site, env, new AbortController().signal);
    const input = {
      command: 'claude --version',
      args: [],
      path: hello.root,
      env: place.env,
      timeoutSeconds: TIMEOUT_SECONDS,
      isSetup: false,
    };
    const { output } = await link.call('run', input).finally(() => link.close());
    const version = /^\d+\.\d+\.\d+/m.exec(output)?.[0];
    if (version && version.localeCompare(oldest, 'en', { numeric: true }) >= 0)
      return ok(`${name} has Claude Code ${version}`);
    return warning(
      `${name} needs Claude Code ${oldest} or later, and \`claude --version\` there printed: ${headline(output, 200)}`,
      remedy,
    );
  } catch (error) {
    return warning(`${name}: ${messageOf(error)}`, remedy);
  } finally {
    // If the place cannot be reached, the finding says so already.
    await transportTo(place, site, env)
      .remove()
      .catch(() => undefined);
  }
}
