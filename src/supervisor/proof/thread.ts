import { parentPort } from 'node:worker_threads';
import { readReport } from './reports.ts';
import { analyse, type SourceFile } from './syntax/analyse.ts';

// Parsing runs on a thread, since a large file would freeze every pane.

parentPort?.once('message', async (job: { reports: string[] } | { files: SourceFile[] }) =>
  parentPort?.postMessage('reports' in job ? job.reports.flatMap(readReport) : await analyse(job.files)),
);
