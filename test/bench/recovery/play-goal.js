/** Plays a boss and two workers on a kernel, with mail, syscalls, checks, merges and a landing. */
export function playGoal(kernel, sentence = () => 'A note on the work in hand.') {
  const boss = `boss${kernel.state.counters.task}`;
  const id = kernel.begin(boss, { role: 'cto', mode: 'fast' });
  const workers = ['a', 'b'].map((part) => `${boss}-${part}`);
  for (const name of workers) {
    kernel.begin(name, {}, boss);
    for (let number = 0; number < 10; number++) {
      const text = sentence();
      kernel.send(name, boss, text);
      const call = { caller: name, name: 'send', input: JSON.stringify({ to: boss, text }), summary: text };
      kernel.do('log', { type: 'syscall', ...call, ok: true, answer: 'Sent.', ms: 1 });
    }
    kernel.do('spent', { agent: name, costUsd: 0.1, tokens: 9000, contextPercent: 5 });
    kernel.submit(name, { files: [`${name}.ts`] });
    kernel.exit(name);
  }
  kernel.finish(boss);
  kernel.do('landed', { task: id, commit: 'landed' });
  kernel.exit(boss);
  kernel.read('operator');
}
