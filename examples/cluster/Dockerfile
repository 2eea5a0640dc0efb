# An image for a place. nexus-tui needs Node, git and Claude Code in it, and sends the rest itself.
# It must be based on glibc, so not on Alpine.
FROM node:22-bookworm-slim

# Add what your project's setup and tests need.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git procps \
  && rm -rf /var/lib/apt/lists/*

RUN npm install --global @anthropic-ai/claude-code

USER 1000
