import { parentPort, workerData } from 'node:worker_threads';
import { readReport } from './reports.ts';
import { analyse, type SourceFile } from './syntax/analyse.ts';

// Parsing runs on a thread, since a large file would freeze every pane.

const request: { reports: string[] } | { files: SourceFile[] } = workerData;
parentPort?.postMessage('reports' in request ? request.reports.flatMap(readReport) : await analyse(request.files));
