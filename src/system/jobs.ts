type Job = { done: Promise<void>; abort: AbortController };
type Work<Value> = (signal: AbortSignal) => Promise<Value>;

/** Resolves when a job may run. `ahead` counts the unfinished jobs that were queued before it. */
type Wait = (ahead: () => number) => Promise<void>;

/** Queues slow work in named lanes, such as one per worktree. A lane runs its jobs in order, one at a time. */
export class Jobs {
  readonly #lanes = new Map<string, Job[]>();
  readonly #onFinished: (() => void) | undefined;

  constructor(onFinished?: () => void) {
    this.#onFinished = onFinished;
  }

  /** Starts `work` only if all its lanes (job queues) are idle. Otherwise the caller retries when a job finishes. */
  start(lanes: string[], work: Work<void>): void {
    // `work` reports its own errors. It rejects only if the journal is unwritable, which is fatal.
    if (!lanes.some((lane) => this.isBusy(lane))) void this.#run(lanes, work);
  }

  /** Runs `work` after the lane's earlier jobs. If `wait` is given, `work` instead starts when `wait` resolves. */
  queue<Value>(lane: string, work: Work<Value>, wait?: Wait): Promise<Value> {
    return this.#run([lane], work, wait);
  }

  /** Like `queue`, but first asks the jobs already in the lane to stop. */
  take<Value>(lane: string, work: Work<Value>): Promise<Value> {
    for (const job of this.#jobsIn(lane)) job.abort.abort();
    return this.queue(lane, work);
  }

  isBusy(lane: string): boolean {
    return this.#lanes.has(lane);
  }

  /** Signals a lane's running job to abort. Only check and setup commands react; other jobs finish soon anyway. */
  abort(lane: string): void {
    this.#jobsIn(lane)[0]?.abort.abort();
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#lanes.keys()].map((lane) => this.take(lane, async () => undefined)));
  }

  #jobsIn(lane: string): Job[] {
    return this.#lanes.get(lane) ?? [];
  }

  async #run<Value>(lanes: string[], work: Work<Value>, wait?: Wait): Promise<Value> {
    let finish = (): void => undefined;
    const job = { done: new Promise<void>((resolve) => (finish = resolve)), abort: new AbortController() };
    const ahead = (): Job[] => lanes.flatMap((lane) => this.#jobsIn(lane).slice(0, this.#jobsIn(lane).indexOf(job)));
    for (const lane of lanes) this.#lanes.set(lane, [...this.#jobsIn(lane), job]);
    try {
      if (wait) await wait(() => ahead().length);
      else if (ahead().length > 0) await Promise.all(ahead().map(({ done }) => done));
      return await work(job.abort.signal);
    } finally {
      for (const lane of lanes) {
        const others = this.#jobsIn(lane).filter((other) => other !== job);
        if (others.length > 0) this.#lanes.set(lane, others);
        else this.#lanes.delete(lane);
      }
      finish();
      this.#onFinished?.();
    }
  }
}
