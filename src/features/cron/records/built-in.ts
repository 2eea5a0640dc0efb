/** On different days, since a day's unasked budget must also pay for the rulings on what they find. */
export const BUILT_IN_JOBS = new Map([
  [
    'security',
    {
      schedule: '0 9 * * mon',
      role: 'deep-reviewer',
      task: 'Look for security holes. Follow untrusted input to queries, shells, paths and pages, and see that each entry point checks who calls it. Look for secrets in the source. Propose only what you have traced from the input to the harm.',
    },
  ],
  [
    'reliability',
    {
      schedule: '0 9 * * tue',
      role: 'observability-expert',
      task: 'Look for failures that would lose data or go unnoticed: swallowed errors, calls with no timeout, retries that are not safe to repeat, writes that a crash would tear, and queues with no bound. Name the event that sets each one off.',
    },
  ],
  [
    'test-coverage',
    {
      schedule: '0 9 * * wed',
      role: 'test-engineer',
      task: 'Compare the riskiest behaviour with the tests. Look for branches that no test reaches, and tests that would pass if the code were wrong. For each gap, name a bug that would get through and the test that would catch it.',
    },
  ],
  [
    'performance',
    {
      schedule: '0 9 * * thu',
      role: 'deep-qa',
      task: 'Look for work that grows badly on paths that users wait for: a query in a loop, quadratic scans, unbounded reads, and blocking calls. Say at what size each would hurt, and how to measure it before anything is changed.',
    },
  ],
]);
