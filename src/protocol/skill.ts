/** How a kind of work is done: a `SKILL.md`, bound to any role for one task. */
export type Skill = {
  name: string;
  description: string;
  text: string;
  /** Where `SKILL.md` and the files that it refers to are. */
  folder: string;
  source: 'built-in' | 'project' | 'claude-project' | 'claude-user';
};
