# What a goal of each class must pass before it is ready to land. The project's check always applies.
# `reviews` are roles that must approve the commit; `language` stands for the reviewer of each language changed.
# `stated` is what the goal's result must say, which those reviewers judge. `optional` gates are required too in the mode `full`.
# To replace a class or add one, give it under `classes` in a .yaml file in .nexus/agent-memory/routing/.
classes:
  code-change:
    description: Any goal that changes a file.
    required:
      reviews: [language]
    optional:
      reviews: [deep-qa]

  recommendation:
    description: Asks what to do, and ends in advice or a plan.
    mode: balanced
    required:
      reviews: [challenger]

  security:
    description: Finds or mends a vulnerability, or changes who may do what.
    mode: balanced
    required:
      reviews: [evidence-validator]
      stated: [exploitability, mitigation]
    optional:
      reviews: [deep-reviewer]

  architecture:
    description: Changes the boundaries between parts, or makes a choice that is costly to undo.
    mode: balanced
    required:
      reviews: [challenger]
      stated: [trade-offs, rollback]
    optional:
      reviews: [benchmark-agent]

  incident:
    description: A running system is failing, or has failed.
    mode: balanced
    required:
      reviews: [deep-reviewer]
      stated: [timeline, blast radius, recovery, postmortem]
    optional:
      reviews: [cluster-awareness]

  infrastructure:
    description: Changes cloud resources, clusters or networks.
    mode: balanced
    paths: ["**/*.{tf,tfvars}", "**/*.tf.json", "**/terragrunt.hcl", "**/kustomization.{yaml,yml}"]
    required:
      reviews: [infra-expert]
      stated: [plan, rollback]
    optional:
      reviews: [deep-reviewer]

  migration:
    description: Changes a database's schema, or rewrites stored data.
    mode: balanced
    paths:
      - "**/{migration,migrations,migrate}/**/*.sql"
      - "**/migrations/[0-9]*.{py,php,exs,go,js,cjs,mjs,ts}"
      - "**/db/migrate/*.rb"
      - "**/{alembic,migrations}/versions/*.py"
    required:
      reviews: [database-expert]
      stated: [rollback]
    optional:
      reviews: [test-engineer]
