# By reviewer, the files of its language. A project's entry replaces the one of the same name; [] turns it off.
languages:
  go-expert: ["**/*.go"]
  python-expert: ["**/*.{py,pyi}"]
  typescript-expert: ["**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs}"]
  erlang-solutions-consultant: ["**/*.{ex,exs,heex,erl,hrl}"]

# Reviews a change in none of those languages.
reviewer: deep-reviewer

# Audits every goal in the mode `full`.
auditor: session-sentinel
