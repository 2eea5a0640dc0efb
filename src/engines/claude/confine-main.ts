// Runs a command in the sandbox runtime with no limit on its network, which the runtime's own command line cannot do.
// It takes the same arguments: --settings FILE -- PROGRAM ARGUMENTS.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { SandboxManager } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-manager.js';
import { messageOf } from '../../protocol/refusal.ts';
import { shellWord } from '../../system/shell-word.ts';

const [, , , settings = '', , ...command] = process.argv;
try {
  SandboxManager.updateConfig({
    ...JSON.parse(readFileSync(settings, 'utf8')),
    network: { allowAllUnixSockets: true },
  });
  const wrapped = await SandboxManager.wrapWithSandbox(command.map(shellWord).join(' '));
  process.exitCode = spawnSync(wrapped, { shell: true, stdio: 'inherit' }).status ?? 1;
  SandboxManager.cleanupAfterCommand();
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
