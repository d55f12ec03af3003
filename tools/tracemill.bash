# shellcheck shell=bash
# Bash completion for tracemill. Its words come from --help, so they cannot go stale.

# The first word of each row under a heading of the help text on standard input.
_tracemill_rows() {
    sed -n "/^$1/,/^\$/s/^  \([a-z][a-z-]*\) .*/\1/p"
}

_tracemill() {
    local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} words=
    if ((COMP_CWORD == 1)); then
        words="$("$program" --help | _tracemill_rows Commands) --help --version"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then # after that come another's options
        case ${COMP_WORDS[COMP_CWORD - 1]},$word in
        --to,*) words=$("$program" convert --help | _tracemill_rows Output) ;;
        --from,*) words=$("$program" convert --help | _tracemill_rows Input) ;;
        *,-*)
            words=$("$program" help "${COMP_WORDS[1]}" | sed -n 's/^  .\{4\}\(--[a-z-]*\).*/\1/p')
            ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _tracemill tracemill
