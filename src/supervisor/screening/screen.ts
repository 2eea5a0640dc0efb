// What keeps secrets and bulk out of commits, pull requests and issues.
export { type Screened, screenChange } from './change.ts';
export { learnIncluded } from './included.ts';
export { screenText } from './text.ts';
