import { useSpawner } from '../src/system/spawner.ts';

// As in the supervisor, since forking a test's large process takes longer than git does.
useSpawner();
