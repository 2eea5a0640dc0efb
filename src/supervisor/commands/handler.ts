import type { Answer, Data, RemoteName } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Entry } from '../../protocol/events.ts';
import type { Runtime } from '../runtime.ts';

export type Caller = {
  /**
   * An agent's name, `operator`, or `external`. An external caller is a process that an agent or a
   * check started, and that has no token to identify it.
   */
  caller: string;
  hungUp: AbortSignal;
  /** The monorepo package that contains the caller's working directory. */
  folder?: string;
  progress?: (text: string) => void;
  /** Streams part of an answer. Returns a promise to await if the client is reading slowly. */
  stream?: (entry: Answer<Entry>) => Promise<void> | undefined;
};

type Handler<Name extends RemoteName> = (
  runtime: Runtime,
  input: Input<Name>,
  caller: Caller,
) => Answer<Data[Name]> | Promise<Answer<Data[Name]>>;

export type Handlers<Names extends RemoteName> = { [Name in Names]: Handler<Name> };
