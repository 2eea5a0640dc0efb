// Bundles the product into dist/. Loaded module by module, the dashboard takes more than twice as long to start.
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));

rmSync(`${root}dist`, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: {
    cli: 'src/cli/main.ts',
    supervisor: 'src/supervisor/main.ts',
    oracle: 'src/supervisor/oracle-thread.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // The first two are native. Ink loads the third only when DEV is set.
  external: ['node-pty', 'fs-native-extensions', 'react-devtools-core'],
  // Fixed here, so that React is in production mode without NODE_ENV being set for agents to inherit.
  define: { 'process.env.NODE_ENV': '"production"', 'process.env.DEV': '"false"' },
  banner: {
    js: "import { createRequire as __require_ } from 'node:module'; const require = __require_(import.meta.url);",
  },
  logLevel: 'warning',
});
