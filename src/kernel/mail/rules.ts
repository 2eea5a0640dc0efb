import { forgotten } from './forgotten.ts';
import { inbox } from './inbox.ts';
import { delivered } from './notices.ts';
import { note, noteOnce } from './post.ts';
import { collect, send, setAside } from './send.ts';

export const MAIL_RULES = { collect, delivered, forgotten, inbox, note, noteOnce, send, setAside };
