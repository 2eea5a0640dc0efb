# Claude Code would make a subagent's worktree in the operator's checkout. Failing this hook prevents that.
echo "[NEXUS] That worktree would be in the operator's checkout, where work is neither checked nor merged. Use a subagent whose file sets no isolation." >&2
exit 2
