import * as z from 'zod';
import { type Command, nameOf, none, text, word } from '../../protocol/commands/command.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';
import { MessageType } from '../../protocol/mail.ts';
import { Link, LinkEvent, TeamName } from './records.ts';

const COMMANDS = {
  link: {
    help: 'Link this team to another, so that their agents can mail each other and it can take tasks from this one',
    callers: 'operator',
    positional: ['name', 'place'],
    input: z.strictObject({
      name: TeamName.describe('What to call the other team'),
      place: z.string().min(1).max(4096).describe('Its project folder, or HOST:FOLDER on another machine'),
      as: TeamName.optional().describe("What it is to call this team. By default the project folder's name"),
    }),
  },
  unlink: {
    help: 'End a link. Undelivered mail bounces, and tasks sent to that team fail',
    callers: 'operator',
    positional: ['name'],
    input: z.strictObject({ name: nameOf('team', "A linked team's name") }),
  },
  links: { help: 'List the linked teams, and what waits for each', callers: 'operator', query: true, input: none },
  bridge: {
    help: 'Mail an agent of a linked team',
    advice: 'Like `send`, but mails the agent `to` in a linked `team`.',
    callers: 'anyone',
    linked: true,
    positional: ['team', 'to', 'text'],
    input: z.strictObject({
      team: nameOf('team', "A linked team's name"),
      to: word.describe('An agent of that team, or operator'),
      text: text('The message, up to 256 KB'),
      type: MessageType.optional().describe('By default info, or answer when it replies'),
      replyTo: word.optional().describe('The id of the message that it answers'),
    }),
  },
} as const satisfies Record<string, Command>;

export const LINKS = {
  heading: 'Other teams',
  commands: COMMANDS,
  events: [LinkEvent],
  subjects: [],
  state: { links: z.array(Link) },
  emptyState: { links: [] },
} satisfies FeatureProtocol;
