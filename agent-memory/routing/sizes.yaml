# Who leads a goal for which you name no role: `one` agent, or a `boss`. The first entry that fits the goal's text decides.
# A goal that fits none gets a boss. Every condition of an entry must hold, and phrases match whole words in any case.
# A project's entries, under `sizes` in a .yaml file in .nexus/agent-memory/routing/, are tried first, unless they replace one of these.
sizes:
  # A boss names the class of such a goal, which sets its reviews.
  sensitive:
    lead: boss
    has:
      [
        security,
        vulnerability,
        vulnerable,
        exploit,
        injection,
        xss,
        csrf,
        ssrf,
        cve,
        incident,
        outage,
        recommend,
        should we,
        should i,
      ]

  question:
    lead: one
    question: true
    starts:
      [
        what,
        "what's",
        why,
        how,
        where,
        "where's",
        which,
        who,
        when does,
        when is,
        does,
        is,
        are,
        explain,
        describe,
        summarise,
        summarize,
        tell me,
        show me,
        can you explain,
        could you explain,
        can you tell me,
        could you tell me,
      ]
    lacks:
      [
        how about,
        what about,
        why not,
        "why don't",
        then,
        also add,
        ". fix",
        "? fix",
        fix it,
        fix them,
        make it,
        implement,
        please add,
        i want,
        i need,
        in the readme,
        in the docs,
        in the changelog,
        in changelog.md,
        in readme.md,
        in a comment,
      ]
    maxWords: 150

  other-question:
    lead: one
    question: true
    ends: ["?"]
    lacks:
      [
        can you,
        could you,
        would you,
        will you,
        can we,
        could we,
        shall we,
        please,
        how about,
        what about,
        why not,
        "why don't",
        then,
        fix,
        add,
        implement,
        make,
        write,
      ]
    maxWords: 60

  far-reaching:
    lead: boss
    has: [authentication, authorization, architecture, redesign, migrate, migration]
    lacks: [typo, typos, spelling]

  called-small:
    lead: one
    has: [typo, typos, spelling, one-line, one-liner, small, tiny, trivial, minor]
    lacks: [all, every, everywhere, across, in parallel, workers, build a, create a, rewrite, upgrade]
    maxWords: 80

  one-fix:
    lead: one
    starts: [fix, correct, rename, bump]
    lacks: [and, also, then, plus, ";", all, each, every, everywhere, across, workers]
    maxWords: 30

  one-named-change:
    lead: one
    starts: [add, change, delete, document, drop, let, make, raise, remove, update]
    namesCode: true
    lacks: [and, also, then, plus, ";", all, each, every, everywhere, across, workers]
    maxWords: 30
