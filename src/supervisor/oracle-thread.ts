import { parentPort } from 'node:worker_threads';
import { Oracle } from '../oracle/oracle.ts';
import type { OracleRequest } from './oracle-client.ts';

const oracle = new Oracle();

parentPort?.on('message', (request: OracleRequest) => {
  if ('entry' in request) oracle.observe(request.entry);
  else parentPort?.postMessage(oracle.ask(request.question, request.files, Date.now()));
});
