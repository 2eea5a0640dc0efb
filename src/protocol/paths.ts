import * as z from 'zod';

/** A path or a glob beneath the project, spelt as git spells it. */
export const ProjectPath = z
  .string()
  .trim()
  .max(500)
  .overwrite((path) => path.replace(/^(\.\/+)+|\/+$/g, ''))
  .refine(
    (path) => path !== '' && !/^[/~]|[\0\n]/.test(path) && !path.split('/').includes('..'),
    "must be a path from the project's top folder, such as src/api.ts",
  );
