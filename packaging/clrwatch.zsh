#compdef clrwatch
# Completion of clrwatch for zsh. What it offers comes from the program itself.

_clrwatch() {
    local line word program=${(Q)words[1]}
    local -a answer offers
    answer=("${(@f)$(${program/#\~\//$HOME/} completion --for \
        "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
    if [[ $answer[1] == command ]]; then
        local -i place=${words[(i)--]}
        shift $place words
        (( CURRENT -= place ))
        _normal
        return
    fi
    compset -P 1 '--[^=]#='
    case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    words)
        for line in "${(@)answer[2,-1]}"; do
            # _describe takes WORD:DESCRIPTION, with backslashes as escapes.
            line=${line//\\/\\\\}
            word=${${line%%$'\t'*}//:/\\:}
            line=${line#*$'\t'}
            offers+=("$word${line:+:$line}")
        done
        _describe clrwatch offers
        ;;
    *) return 1 ;;
    esac
}

# This file is either loaded from $fpath as the function's body, or sourced.
if [[ $funcstack[1] == _clrwatch ]]; then
    _clrwatch "$@"
else
    compdef _clrwatch clrwatch
fi
