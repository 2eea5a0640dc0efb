// Makes zod schemas lazy. The protocol declares thousands of schemas as it loads, and one command uses only a few, so
// each is built when it is first read. A zod function that is not listed here builds its schema at once.
import * as z from 'zod';

export * from 'zod';

// Compiling a zod parser pays off only when it runs many times.
z.config({ jitless: true });

/** The methods that make one schema from another. */
const STEPS =
  `array catch default describe exclude extract int length max min nonnegative nullable nullish omit optional
  or overwrite partial pipe positive prefault refine regex register superRefine transform trim unwrap`.split(/\s+/);

class Declared {
  #build;
  #schema;

  constructor(build) {
    this.#build = build;
  }

  /** Replaces lazy declarations in a value with real schemas, since zod looks up descriptions by identity. */
  static built(value) {
    if (value instanceof Declared) {
      value.#schema ??= value.#build();
      return value.#schema;
    }
    if (Array.isArray(value)) return value.map(Declared.built);
    if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, Declared.built(each)]));
  }
}

for (const step of STEPS) {
  Declared.prototype[step] = function (...args) {
    return new Declared(() => Declared.built(this)[step](...Declared.built(args)));
  };
}

/** A lazy object schema, whose fields other declarations can reuse without building them all. */
class DeclaredObject extends Declared {
  shape;

  constructor(build, shape) {
    super(build);
    this.shape = shape;
  }

  pick(mask) {
    const picked = Object.keys(mask).map((key) => [key, this.shape[key]]);
    return new DeclaredObject(() => Declared.built(this).pick(mask), Object.fromEntries(picked));
  }

  extend(more) {
    return new DeclaredObject(() => Declared.built(this).extend(Declared.built(more)), { ...this.shape, ...more });
  }
}

/** Any other member, such as `parse`, is forwarded to the built schema. */
function member(_, key, declared) {
  const schema = Declared.built(declared);
  return typeof schema[key] === 'function' ? schema[key].bind(schema) : schema[key];
}
Object.setPrototypeOf(Declared.prototype, new Proxy({}, { get: member }));

function later(make) {
  return (...args) => new Declared(() => make(...Declared.built(args)));
}

function laterObject(make) {
  return (shape, ...rest) => new DeclaredObject(() => make(Declared.built(shape), ...rest), shape);
}

export const globalRegistry = { get: (schema) => z.globalRegistry.get(Declared.built(schema)) };
export function registry() {
  const real = z.registry();
  return { add: real.add.bind(real), get: (schema) => real.get(Declared.built(schema)) };
}
export const toJSONSchema = (schema, ...rest) => z.toJSONSchema(Declared.built(schema), ...rest);

export const array = later(z.array);
export const boolean = later(z.boolean);
export const discriminatedUnion = later(z.discriminatedUnion);
export const int = later(z.int);
export const literal = later(z.literal);
export const looseObject = laterObject(z.looseObject);
export const number = later(z.number);
export const object = laterObject(z.object);
export const partialRecord = later(z.partialRecord);
export const preprocess = later(z.preprocess);
export const record = later(z.record);
export const strictObject = laterObject(z.strictObject);
export const string = later(z.string);
export const tuple = later(z.tuple);
export const union = later(z.union);
export const unknown = later(z.unknown);

function oneOf(options, ...rest) {
  const declared = later(z.enum)(options, ...rest);
  return Array.isArray(options) ? Object.assign(declared, { options }) : declared;
}

export { oneOf as enum };
