const WORDS =
  'const return import await checking passed failed src/server/routes.ts 1,204 tokens ✓ → ⎿ (x) = {} edit'.split(' ');

/** The same lines on every run: 20 to 110 columns of words, one in five of them coloured. */
export function agentOutput(bytes) {
  let seed = 1;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const lines = [];
  for (let length = 0; length < bytes; length += Buffer.byteLength(lines.at(-1))) {
    let line = '';
    for (let columns = 20 + random(80); columns > 0; ) {
      const word = WORDS[random(WORDS.length)];
      line += random(5) === 0 ? `\x1b[38;2;${random(256)};180;120m${word}\x1b[39m ` : `${word} `;
      columns -= word.length + 1;
    }
    lines.push(`${line}\n`);
  }
  return Buffer.from(lines.join(''));
}
