// What the benchmarks use of the product's source. `load` bundles this file.

import { connectIfRunning, connectOrStart } from '../../src/client/connection.ts';
import { down } from '../../src/client/down.ts';
import { seedOfflineHome } from '../../src/engines/claude/offline-home.ts';
import { startModel } from '../../src/engines/scripted/model.ts';
import { readable } from '../../src/git/paths.ts';
import { tables } from '../../src/kernel/extensions.ts';
import { Oracle } from '../../src/oracle/oracle.ts';
import { commandList } from '../../src/protocol/commands.ts';
import { Event } from '../../src/protocol/events.ts';
import { Checkpoint } from '../../src/store/checkpoint.ts';
import { Journal } from '../../src/store/journal.ts';
import { Observer } from '../../src/store/observer.ts';
import { screenChange } from '../../src/supervisor/screening/change.ts';
import { screenText } from '../../src/supervisor/screening/text.ts';
import { Secrets } from '../../src/supervisor/secrets.ts';
import { readAddress } from '../../src/system/address.ts';
import { hasCode, ifPresent, writeWhole } from '../../src/system/files.ts';
import { identify } from '../../src/system/processes.ts';
import { claimProject, logFile } from '../../src/system/project.ts';

export const product = {
  Checkpoint,
  claimProject,
  commandList,
  logFile,
  connectIfRunning,
  connectOrStart,
  down,
  Event,
  hasCode,
  ifPresent,
  writeWhole,
  identify,
  Journal,
  Observer,
  Oracle,
  readable,
  readAddress,
  screenChange,
  screenText,
  Secrets,
  seedOfflineHome,
  startModel,
  tables,
};
