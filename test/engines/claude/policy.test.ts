import { join } from 'node:path';
import { expect, test } from 'vitest';
import { requirePolicyAllows } from '../../../src/engines/claude/policy.ts';
import { writeWhole } from '../../../src/system/files.ts';
import { temporaryFolder } from '../../git/repository.ts';
import { refusal } from '../../refusal.ts';

const [POLICY, USER] = ['managed/managed-settings.json', 'home/.claude/settings.json'];
const only = (entry: object) => ({ allowedMcpServers: [entry] });

function under(files: Record<string, object>) {
  const top = temporaryFolder();
  for (const [name, settings] of Object.entries(files)) writeWhole(join(top, name), JSON.stringify(settings));
  return () => requirePolicyAllows(join(top, 'project'), { HOME: join(top, 'home') }, join(top, 'managed'));
}

test.for([
  [/managed-settings.json.*allowManagedHooksOnly.*administrator/, { [POLICY]: { allowManagedHooksOnly: true } }],
  [/remote-settings.json.*disableAllHooks/, { 'home/.claude/remote-settings.json': { disableAllHooks: true } }],
  [/managed-mcp.json/, { 'managed/managed-mcp.json': { mcpServers: {} } }],
  [/deniedMcpServers(?!.*administrator)/, { [USER]: { deniedMcpServers: [{ serverName: 'nexus' }] } }],
  [/allowedMcpServers/, { 'managed/managed-settings.d/1.json': { allowedMcpServers: [] } }],
  [/allowedMcpServers/, { [POLICY]: only({ serverUrl: 'https://*.example.com/*' }) }],
  [
    /allowedMcpServers/,
    { [POLICY]: { allowManagedMcpServersOnly: true, allowedMcpServers: [] }, [USER]: only({ serverName: 'nexus' }) },
  ],
  [/mcp__nexus/, { [POLICY]: { allowManagedPermissionRulesOnly: true } }],
])('a policy is named with its remedy: %s', ([message, files]) => {
  expect(under(files)).toThrow(refusal('forbidden-by-policy', message));
});

test.for([
  { [USER]: { allowManagedHooksOnly: true, disableAllHooks: true } },
  { [POLICY]: { allowManagedHooksOnly: true }, 'managed/managed-settings.d/1.json': { allowManagedHooksOnly: false } },
  { [POLICY]: only({ serverName: 'other' }), [USER]: only({ serverName: 'nexus' }) },
  { [POLICY]: only({ serverUrl: 'http://127.0.0.1:*/*' }) },
  { [POLICY]: { allowManagedPermissionRulesOnly: true, permissions: { allow: ['mcp__nexus__*'] } } },
])('%j lets agents work', (files) => {
  expect(under(files)).not.toThrow();
});
