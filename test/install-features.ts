import { FEATURE_RULES } from '../src/features/rules.ts';
import { installFeatures } from '../src/kernel/rules.ts';

installFeatures(FEATURE_RULES);
