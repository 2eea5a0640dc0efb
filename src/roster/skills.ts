import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { Refusal } from '../protocol/refusal.ts';
import type { Skill } from '../protocol/role.ts';
import { headline, plain } from '../protocol/text.ts';
import { hasFrontMatter, parseLoosely } from '../system/front-matter.ts';
import { packagePath } from '../system/package.ts';
import type { Environment } from '../system/project.ts';
import type { BrokenFile } from './folders.ts';
import { FileCache, markdownFiles, usersFolder } from './folders.ts';
import { freeName, nameFrom } from './names.ts';

type SkillFile = Skill | { fault: string; folder: string };

/** As in Claude Code, `name` defaults to the folder's name, and `description` to the start of the text. */
const Fields = z.object({ name: z.string().catch(''), description: z.string().trim().catch('') });

const cache = new FileCache<SkillFile>();

/** Loads all skills. Only `.nexus/skills` can replace a built-in skill. Otherwise project files beat the user's. */
export function loadSkills(
  projectRoot: string,
  env: Environment,
): { skills: Skill[]; faults: string[]; broken: BrokenFile[] } {
  const folders: [Skill['source'], string | null][] = [
    ['built-in', packagePath('agents/skills')],
    ['claude-user', usersFolder(env, 'skills')],
    ['claude-project', join(projectRoot, '.claude/skills')],
    ['project', join(projectRoot, '.nexus/skills')],
  ];
  const skills = new Map<string, Skill>();
  const broken: BrokenFile[] = [];
  for (const [source, folder] of folders) {
    if (folder === null) continue;
    const isTaken = (name: string): boolean => {
      const holder = skills.get(name)?.source;
      return holder === source || (holder === 'built-in' && source !== 'project');
    };
    for (const file of readFolder(folder, source, source.endsWith('project') ? projectRoot : undefined)) {
      if ('fault' in file) {
        broken.push({ path: join(file.folder, file.folder === folder ? '' : 'SKILL.md'), fault: plain(file.fault) });
        const meant = nameFrom(basename(file.folder));
        if (source === 'project' && skills.get(meant)?.source !== source) skills.delete(meant);
      } else {
        const name = freeName(file.name, [file.name, basename(file.folder), `my-${file.name}`], isTaken);
        skills.set(name, { ...file, name });
      }
    }
  }
  return {
    skills: [...skills.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    faults: [...new Set(broken.map(({ fault }) => fault))],
    broken,
  };
}

function readFolder(folder: string, source: Skill['source'], projectRoot?: string): SkillFile[] {
  const { paths, faults } = markdownFiles(folder, 1, projectRoot);
  const files = cache.read(
    `${source} ${folder}`,
    paths.filter((path) => basename(path).toLowerCase() === 'skill.md' && dirname(path) !== folder),
    (text, path) => parseSkill(text, dirname(path), source),
    (fault, path) => ({ fault, folder: dirname(path) }),
  );
  return [...faults.map((fault) => ({ fault, folder })), ...files];
}

function parseSkill(whole: string, folder: string, source: Skill['source']): Skill {
  const { fields, body } = hasFrontMatter(whole) ? parseLoosely(whole) : { fields: {}, body: whole };
  const { name, description } = Fields.parse(fields);
  const text = body.trim();
  if (!text) throw new Refusal('empty-prompt', 'The skill has no instructions. Write them below the front matter.');
  return { name: nameFrom(name, basename(folder)), description: description || headline(text), text, folder, source };
}
