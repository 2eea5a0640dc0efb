import { parentPort, workerData } from 'node:worker_threads';
import { type FilesJob, searchFiles } from './search.ts';
import { findShapes } from './shapes.ts';

const job: FilesJob | string = workerData;

// A text may quote a line of `.npmrc`, and that rule goes by the file's name.
parentPort?.postMessage(await (typeof job === 'string' ? findShapes(job, '.npmrc') : searchFiles(job)));
