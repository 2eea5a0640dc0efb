import { FEATURE_SERVERS } from '../../features/server.ts';
import { Config, FEATURE_CONFIG } from '../../protocol/config.ts';
import { mergeEach } from '../../protocol/merge.ts';
import type { Allows } from './allows.ts';

const DEFAULTS = Config.parse({});

const SILENCE_MINUTES = 10;

/** The permission modes that let an agent do more without asking, from the strictest to the loosest. */
const LOOSE_MODES: Config['permissionMode'][] = ['acceptEdits', 'auto', 'bypassPermissions'];

/**
 * Returns the config, using the default for each setting that is too loose and not yet approved.
 * Every key is listed, so a new key fails to compile until someone decides if it needs approval.
 */
export function allowedConfig(written: Config, allows: Allows): Config {
  const { permissionMode, mode, budget, breakers } = written;
  const limit = <Value extends number | null | undefined>(
    key: string,
    value: Value,
    usual: Value,
    effect: string,
    bound: number | null | undefined = usual,
  ): Value => {
    const level = value === null ? Number.MAX_VALUE : value;
    if (level === undefined || level <= (bound ?? Number.MAX_VALUE)) return value;
    return allows({ key, value: level, line: `${key} is ${value ?? 'null (no cap)'}, not ${bound}: ${effect}` })
      ? value
      : usual;
  };
  const cap = (key: keyof Omit<Config['budget'], 'unasked' | 'unaskedUsd'>): number | null =>
    limit(`budget.${key}`, budget[key], DEFAULTS.budget[key], 'more can be spent');
  const breaker = 'an agent that makes no progress runs for longer';
  const looseness = LOOSE_MODES.indexOf(permissionMode);
  const isModeAllowed =
    looseness < 0 ||
    allows({
      key: 'permissionMode',
      value: looseness,
      line: `permissionMode is ${permissionMode}: agents act without asking you`,
    });
  const isFastAllowed =
    mode !== 'fast' || allows({ key: 'mode', value: 1, line: 'mode is fast: goals skip their reviews' });
  return {
    ...written,
    ...({
      permissionMode: isModeAllowed ? permissionMode : undefined,
      mode: isFastAllowed ? mode : undefined,
      maxWorking: limit('maxWorking', written.maxWorking, DEFAULTS.maxWorking, 'more agents run at once'),
      budget: {
        goalUsd: cap('goalUsd'),
        goalTokens: cap('goalTokens'),
        dayUsd: cap('dayUsd'),
        dayTokens: cap('dayTokens'),
        agentUsd: cap('agentUsd'),
        agentTokens: cap('agentTokens'),
        unasked: budget.unasked,
        unaskedUsd: limit(
          'budget.unaskedUsd',
          budget.unaskedUsd,
          DEFAULTS.budget.unaskedUsd,
          'more can be spent on work that you did not ask for',
        ),
      },
      breakers: {
        replies: limit('breakers.replies', breakers.replies, DEFAULTS.breakers.replies, breaker),
        repeats: limit('breakers.repeats', breakers.repeats, DEFAULTS.breakers.repeats, breaker),
        silenceMinutes: limit('breakers.silenceMinutes', breakers.silenceMinutes, undefined, breaker, SILENCE_MINUTES),
      },
    } satisfies Record<Exclude<keyof Config, AskedElsewhere | Harmless | FeatureKey>, unknown>),
    ...Object.fromEntries(
      Object.keys(FEATURE_CONFIG).map((key) => [key, allowedOf(key as FeatureKey, written, allows)]),
    ),
  };
}

type AskedElsewhere = 'check' | 'taskCheck' | 'setup' | 'teardown' | 'dev' | 'members' | 'roles';

/** Config keys that need no approval, because they cost no money and skip no check or review. */
type Harmless =
  | 'checkTimeoutSeconds'
  | 'setupTimeoutSeconds'
  | 'maxChecks'
  | 'place'
  | 'setupInputs'
  | 'dependencies'
  | 'landMethod'
  | 'proof'
  | 'proofTimeoutSeconds';

type FeatureKey = keyof typeof FEATURE_CONFIG;

const FEATURE_LIMITS: { [Key in FeatureKey]: (written: Config[Key], allows: Allows) => Config[Key] } = mergeEach(
  FEATURE_SERVERS,
  'config',
);

function allowedOf<Key extends FeatureKey>(key: Key, written: Config, allows: Allows): Config[Key] {
  return FEATURE_LIMITS[key](written[key], allows);
}
