import { execFile } from 'node:child_process';
import { packagePath } from '../system/package.ts';
import type { Environment, Project } from '../system/project.ts';

/** Runs a command that the supervisor does not serve, such as `down` or `doctor`, and gives all that it printed. */
export function runOwnCommand(project: Project, env: Environment, name: string): Promise<string> {
  const args = [packagePath('bin/nexus-tui.js'), '-C', project.root, ...name.split(' ')];
  return new Promise((resolve) => {
    execFile(process.execPath, args, { env }, (error, stdout, stderr) =>
      resolve(stdout + stderr || (error?.message ?? '')),
    );
  });
}
