// A small project with real tests, for the stories that run somewhere else.
const it = (name: string, body: string) =>
  `require("node:test")("${name}", () => { const { equal } = require("assert"); ${body} });`;

export const SHOP = {
  '.gitignore': '*.local\nnode_modules\n',
  'sum.js': 'exports.sum = (a, b) => a + b;\n',
  'sum.test.js': it('adds two numbers', 'equal(require("./sum.js").sum(1, 2), 3)'),
};

/** A command that adds a function of `n`, and a test that it gives `result` for 8. */
export function addFunction(name: string, body: string, result: number) {
  const test = it(name, `equal(require("./${name}.js").${name}(8), ${result})`);
  return `echo 'exports.${name} = (n) => ${body};' > ${name}.js; echo '${test}' > ${name}.test.js`;
}
