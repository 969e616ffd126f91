# shellcheck shell=bash
# Completion of clrwatch for bash. What it offers comes from the program itself.

# Sets `words` to those up to the cursor. Bash cuts them at = and :, so they are joined again.
_clrwatch_words() {
    local rest=${COMP_LINE:0:COMP_POINT} piece blanks
    for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        blanks=${rest%%[![:space:]]*}
        rest=${rest:${#blanks}}
        if [[ -n $blanks || ${#words[@]} == 0 ]]; then words+=(''); fi
        words[-1]+=${rest:0:${#piece}}
        rest=${rest:${#piece}}
    done
}

# _clrwatch_offer TYPED REPLACED: offers the first field of each line of stdin. Bash replaces only
# the end of what was typed. Anybody can name a process, so nothing here is expanded.
_clrwatch_offer() {
    local typed=$1 replaced=$2 word kept=${1%"$2"}
    while IFS=$'\t' read -r word _; do
        case $typed in
        [\'\"]*)
            [[ $word != *[\'\"\\\$\`!]* ]] || continue
            word=${typed:0:1}$word
            ;;
        *) printf -v word %q "$word" ;;
        esac
        if [[ $word == "$kept$replaced"* ]]; then COMPREPLY+=("${word:${#kept}}"); fi
    done
}

_clrwatch() {
    local words=() answer typed place
    COMPREPLY=()
    _clrwatch_words
    answer=$("${1/#\~\//$HOME/}" completion --for "${words[@]:1}" 2>/dev/null) || return 0
    case ${answer%%$'\n'*} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    command)
        for ((place = 1; place < COMP_CWORD; place++)); do
            if [[ ${COMP_WORDS[place]} == -- ]]; then break; fi
        done
        if declare -F _command_offset >/dev/null; then
            _command_offset $((place + 1))
        elif ((place + 1 == COMP_CWORD)) && [[ $2 != */* ]]; then
            compopt -o filenames
            mapfile -t COMPREPLY < <(compgen -c -- "$2")
        else
            compopt -o default
        fi
        ;;
    words)
        typed=${words[-1]}
        if [[ $typed == --*=* ]]; then typed=${typed#*=}; fi
        if [[ $answer == *$'\n'* ]]; then _clrwatch_offer "$typed" "$2" <<<"${answer#*$'\n'}"; fi
        ;;
    esac
}

complete -F _clrwatch clrwatch
