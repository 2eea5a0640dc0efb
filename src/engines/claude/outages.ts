import type { Outage } from '../../protocol/supervision.ts';
import { headline } from '../../protocol/text.ts';
import { resetIn } from '../reset-time.ts';

const CAUSES = new Map<unknown, Outage['cause']>([
  ['rate_limit', 'limit'],
  ['overloaded', 'overload'],
  ['server_error', 'overload'],
  ['authentication_failed', 'login'],
  ['oauth_org_not_allowed', 'login'],
  ['billing_error', 'login'],
  ['cloud_credential_error', 'login'],
  ['account_on_hold', 'login'],
  ['verification_required', 'login'],
]);

const REMEDIES = new Map<unknown, string>([
  ['authentication_failed', 'Run /login in any Claude Code, or mend your API key.'],
  [
    'cloud_credential_error',
    "Renew your cloud provider's credentials, as with `aws sso login` or `gcloud auth login`.",
  ],
]);

/** What a StopFailure means, if it is a fault of the API or the account and not of this one request. */
export function outageOf(error: unknown, message: string, now: number): Outage | null {
  const cause = CAUSES.get(error);
  if (!cause) return null;
  const remedy = REMEDIES.has(error) ? `\n\n${REMEDIES.get(error)}` : '';
  return { cause, detail: headline(message, 500) + remedy, resetsAt: cause === 'limit' ? resetIn(message, now) : null };
}
