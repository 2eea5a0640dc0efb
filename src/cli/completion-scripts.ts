/** Answers that leave the word to the shell. No candidate holds a tab, so none can be taken for one. */
export const FILES = '\tfiles';
export const FOLDERS = '\tfolders';

/**
 * Bash gives the words with their quotes, and cut at `=` and `:`, so the line is split here. It inserts a candidate as
 * it is, and `compgen -W` would expand one, so they are quoted here too.
 */
const BASH = `# Completion of nexus-tui for bash.
_nexus_tui() {
  local line=\${COMP_LINE:0:COMP_POINT} words=() word= begun= quote= kept= char i candidate
  for ((i = 0; i < \${#line}; i++)); do
    char=\${line:i:1}
    if [[ $char == '\\' && $quote != "'" ]]; then
      i=$((i + 1))
      word+=\${line:i:1} begun=1
    elif [[ $char == "$quote" ]]; then
      quote=
    elif [[ -z $quote && $char == [\\"\\'] ]]; then
      quote=$char begun=1
    elif [[ -z $quote && $char == [[:space:]] ]]; then
      [[ -n $begun ]] && words+=("$word")
      word= begun=
    else
      word+=$char begun=1
    fi
    # Bash replaces only $2, the end of the word.
    ((i < \${#line} - \${#2})) && kept=$word
  done
  words+=("$word")
  COMPREPLY=()
  while IFS= read -r candidate; do
    case $candidate in
      $'\\tfiles') compopt -o default 2>/dev/null ;;
      $'\\tfolders') compopt -o dirnames 2>/dev/null ;;
      *)
        candidate=\${candidate:\${#kept}}
        if [[ -z $quote ]]; then
          [[ -n $candidate ]] && printf -v candidate %q "$candidate"
        elif [[ $candidate == *[\\"\\'\\\\\\$\\\`\\!]* ]]; then
          continue
        fi
        COMPREPLY+=("$candidate")
        ;;
    esac
  done < <(command nexus-tui __complete -- "\${words[@]:1}" 2>/dev/null </dev/null)
}
complete -F _nexus_tui nexus-tui`;

/** It works both when it is sourced and as a file named `_nexus-tui` on `fpath`. */
const ZSH = `#compdef nexus-tui
_nexus-tui() {
  local -a candidates
  candidates=(\${(f)"$(command nexus-tui __complete -- "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null </dev/null)"})
  case $candidates[1] in
    $'\\tfiles') compset -P 1 '--*='; _files ;;
    $'\\tfolders') _files -/ ;;
    *) compadd -a candidates ;;
  esac
}
if [[ $funcstack[1] == _nexus-tui ]]; then _nexus-tui "$@"; else compdef _nexus-tui nexus-tui; fi`;

const FISH = `# Completion of nexus-tui for fish.
function __nexus_tui_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l typed (commandline -ct)
    set -l word (string unescape -- "$typed"; or string trim --left --chars=\\"\\' -- "$typed")
    set -l candidates (command nexus-tui __complete -- $words "$word" 2>/dev/null </dev/null)
    switch "$candidates[1]"
        case \\tfiles
            __fish_complete_path "$typed"
        case \\tfolders
            __fish_complete_directories "$typed"
        case '*'
            string join -- \\n $candidates
    end
end
complete -c nexus-tui -e
complete -c nexus-tui -f -a '(__nexus_tui_complete)'`;

/** The script knows no command: it asks `nexus-tui __complete`, so it stays right after an upgrade. */
export function completionScript(shell: 'bash' | 'zsh' | 'fish'): string {
  return { bash: BASH, zsh: ZSH, fish: FISH }[shell];
}
