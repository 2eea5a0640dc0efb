import { realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { runConfined, SandboxFailure } from '../engines/claude/confine.ts';
import type { Sandbox } from '../engines/claude/sandbox.ts';
import { UnreadableSettings } from '../engines/claude/sandbox-settings.ts';
import { leavesOut, usersSandbox } from '../engines/sandbox.ts';
import type { Config } from '../protocol/config.ts';
import { commandsIn } from '../protocol/config.ts';
import { Refusal } from '../protocol/refusal.ts';
import { readConfig } from '../store/config-file.ts';
import { isWithin } from '../system/files.ts';
import type { Environment } from '../system/project.ts';
import { expandHome } from '../system/project.ts';
import { combine, type Finding, failed, ok } from './finding.ts';

/** The runtime starts in under a second on an idle machine. */
const PATIENCE_SECONDS = 30;

/** Whether Claude Code's sandbox is on, here and in members' folders, and if so whether a command starts in it. */
export async function checkSandbox(root: string, folder: string, env: Environment): Promise<Finding> {
  try {
    return await look(root, folder, env);
  } catch (error) {
    if (!(error instanceof UnreadableSettings)) throw error;
    return failed(error.reason, 'Correct that file. Until then no check or setup is run.');
  }
}

async function look(root: string, folder: string, env: Environment): Promise<Finding> {
  const config = configIn(root);
  const here = realpathSync(folder);
  const places = ['', ...(isWithin(here, root) ? [relative(root, here)] : [])];
  const own = usersSandbox(
    places.map((each) => ({ root, folder: each, path: root })),
    env,
  );
  const unconfined = commandsIn({ ...config, dev: undefined, members: {} })
    .filter(([, command]) => own && leavesOut(own, command))
    .map(([name]) => name);
  const findings = [own ? await tryStart(own, root, env) : ok('off, so checks and setups run as you, unconfined')];
  if (unconfined.length > 0) findings.push(ok(`excludedCommands leaves out: ${unconfined.join(', ')}`));
  for (const [name, member] of Object.entries(config.members ?? {})) {
    const path = member.check && member.folder && resolve(root, expandHome(member.folder, env));
    const theirs = path && usersSandbox([{ root: path, path }], env);
    if (!theirs || theirs.file === own?.file) continue;
    const finding = await tryStart(theirs, root, env);
    findings.push({ ...finding, detail: `for ${name}: ${finding.detail}` });
  }
  return combine(findings);
}

async function tryStart({ file, config }: Sandbox, cwd: string, env: Environment): Promise<Finding> {
  const options = {
    cwd,
    env,
    mark: `doctor-${process.pid}:sandbox`,
    timeoutSeconds: PATIENCE_SECONDS,
    signal: new AbortController().signal,
  };
  try {
    const { passed, output } = await runConfined('true', options, config, { root: cwd, access: 'read' });
    if (!passed) throw new SandboxFailure(output);
    return ok(`on, by ${file}; a confined command ran`);
  } catch (error) {
    if (!(error instanceof SandboxFailure)) throw error;
    return failed(`On, by ${file}, but no check or setup can start in it: ${error.reason}`, error.remedy);
  }
}

function configIn(root: string): Partial<Config> {
  try {
    return readConfig(root);
  } catch (error) {
    // The config's own check reports it.
    if (error instanceof Refusal) return {};
    throw error;
  }
}
