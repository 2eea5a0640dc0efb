import type { Answer, Data, RemoteName } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Entry } from '../../protocol/events.ts';
import type { Runtime } from '../runtime.ts';

export type Caller = {
  /** An agent's name, `operator`, or `external` for a process without a token that an agent or check started. */
  caller: string;
  hungUp: AbortSignal;
  /** The monorepo package that contains the caller's working directory. */
  folder?: string;
  progress?: (text: string) => void;
  /** Sends part of an answer. If it returns a promise, wait for it: the caller has fallen behind. */
  stream?: (entry: Answer<Entry>) => Promise<void> | undefined;
};

type Handler<Name extends RemoteName> = (
  runtime: Runtime,
  input: Input<Name>,
  caller: Caller,
) => Answer<Data[Name]> | Promise<Answer<Data[Name]>>;

export type Handlers<Names extends RemoteName> = { [Name in Names]: Handler<Name> };
