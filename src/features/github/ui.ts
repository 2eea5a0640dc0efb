import { Refusal } from '../../protocol/refusal.ts';
import { meanwhile, onFinishedGoal, shownPlan } from '../../ui/actions/landing.ts';
import { closeReview } from '../../ui/actions/review.ts';
import { confirm, tell, type Ui } from '../../ui/actions/ui.ts';
import type { FeatureUi } from '../../ui/feature.ts';
import { command, FINISHED } from '../../ui/keymap.ts';

export const GITHUB_UI = {
  bindings: {
    pr: {
      ...command('pr', FINISHED),
      help: 'Open a pull request for a finished goal',
      after: 'try',
      landingHint: 'pull request',
    },
  },
  actions: { pr: onFinishedGoal(confirmPullRequest) },
} satisfies FeatureUi;

async function confirmPullRequest(ui: Ui, id: string): Promise<void> {
  const plan = await shownPlan(ui, id);
  const push = async (more: { withUnpushed?: true }): Promise<void> =>
    tell(ui, (await meanwhile(ui, 'Pushing…', ui.supervisor.call('pr', { id, plan, ...more }))).text);
  confirm(ui, `Open a pull request for ${id}?`, "This pushes the goal's commits under your login.", async () => {
    closeReview(ui);
    await push({}).catch((error) => {
      if (!(error instanceof Refusal && error.code === 'unpushed-commits')) throw error;
      confirm(ui, 'Publish your own commits too?', error.message, () => push({ withUnpushed: true }));
    });
  });
}
