# Completion of dwell, for bash-completion. `dwell complete` knows the commands and their options.
# shellcheck shell=bash

# Completes the words from words[$1] on as a command. COMP_WORDS has them split at = and : too.
_dwell_command() {
    local before offset
    printf -v before %s "${words[@]:0:$1}"
    for ((offset = 0; ${#before} > 0 && offset < COMP_CWORD; offset++)); do
        before=${before:${#COMP_WORDS[offset]}}
    done
    _command_offset "$offset"
}

_dwell() {
    # shellcheck disable=SC2034 # _init_completion sets prev
    local cur prev words cword answer line kind text
    _init_completion -n =: || return
    local dwell=${words[0]//\\/}
    mapfile -t answer < <("${dwell/#\~/$HOME}" complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
    [[ $cur != --*=* ]] || cur=${cur#*=}
    for line in "${answer[@]}"; do
        IFS=$'\t' read -r kind text _ <<<"$line"
        case $kind in
        word) COMPREPLY+=("${text#"${cur%"${cur##*:}"}"}") ;; # readline keeps what precedes a colon
        files) _filedir ;;
        folders) _filedir -d ;;
        results) _filedir dwell ;;
        pids) mapfile -t COMPREPLY < <(cd /proc && compgen -d -X '*[!0-9]*' -- "$cur") ;;
        command) _dwell_command "$text" ;;
        esac
    done
}

complete -F _dwell dwell
