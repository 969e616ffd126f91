# shellcheck shell=bash
# Draws what `tmux capture-pane -e` prints as SVG. Needs a UTF-8 locale; every character takes one cell.

readonly cell_width=9 cell_height=18 margin=12 paper='#16181d' default_ink='#d8dadf'

# set_ink NUMBER: one of the terminal's 256 colours.
set_ink() {
    local basic=('#000000' '#e06c75' '#7fbf6a' '#e5c07b' '#61afef' '#c678dd' '#56b6c2' '#d8dadf')
    local level=(0 95 135 175 215 255) cube=$(($1 - 16)) grey=$((8 + ($1 - 232) * 10))
    if (($1 < 16)); then
        ink=${basic[$1 % 8]}
    elif (($1 < 232)); then
        printf -v ink '#%02x' "${level[cube / 36]}"
        printf -v ink '%s%02x%02x' "$ink" "${level[cube / 6 % 6]}" "${level[cube % 6]}"
    else
        printf -v ink '#%02x%02x%02x' "$grey" "$grey" "$grey"
    fi
}

# set_style SGR_PARAMETER...
set_style() {
    while (($#)); do
        case $1 in
        0) ink=$default_ink weight=normal reversed=false ;;
        1) weight=bold ;;
        2) ink='#8a8f98' ;;
        22) weight=normal ;;
        7) reversed=true ;;
        27) reversed=false ;;
        3[0-7]) set_ink $(($1 - 30)) ;;
        38) set_ink "$3" && shift 2 ;;
        39) ink=$default_ink ;;
        esac
        shift
    done
}

# svg_box X Y WIDTH HEIGHT COLOUR
svg_box() {
    printf '<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>\n' "$@"
}

# svg_braille X Y BITS COLOUR
svg_braille() {
    local dot across=(0 0 0 1 1 1 0 1) down=(0 1 2 0 1 2 3 3)
    for dot in {0..7}; do
        if (($3 >> dot & 1)); then
            svg_box $(($1 + 1 + across[dot] * 9 / 2)) $(($2 + 1 + down[dot] * 9 / 2)) 2 2 "$4"
        fi
    done
}

# svg_cell X Y CHARACTER: blocks and dots are drawn as terminals draw them, not from the font.
svg_cell() {
    local code height colour=$ink
    printf -v code %d "'$3"
    if $reversed; then
        svg_box "$1" "$2" "$cell_width" "$cell_height" "$ink"
        colour=$paper
    fi
    if ((code >= 0x2581 && code <= 0x2588)); then
        height=$(((code - 0x2580) * cell_height / 8))
        svg_box "$1" $(($2 + cell_height - height)) "$cell_width" "$height" "$colour"
    elif ((code >> 8 == 0x28)); then
        svg_braille "$1" "$2" $((code & 0xff)) "$colour"
    elif ((code > 32)); then
        printf '<text x="%d" y="%d" fill="%s" font-weight="%s">&#%d;</text>\n' \
            "$1" $(($2 + 14)) "$colour" "$weight" "$code"
    fi
}

# screen_svg COLUMNS ROWS <CAPTURE
screen_svg() {
    local width=$(($1 * cell_width + 2 * margin)) height=$(($2 * cell_height + 2 * margin))
    local ink weight reversed line parameters x y=$margin escape=$'^\e\\[([0-9;]*)m'
    set_style 0
    printf '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" %s>\n' \
        "$width" "$height" 'font-family="DejaVu Sans Mono" font-size="15"'
    svg_box 0 0 "$width" "$height" "$paper"
    while IFS= read -r line; do
        x=$margin
        while [[ -n $line ]]; do
            if [[ $line =~ $escape ]]; then
                IFS=';' read -ra parameters <<<"${BASH_REMATCH[1]:-0}"
                set_style "${parameters[@]}"
                line=${line:${#BASH_REMATCH[0]}}
            else
                svg_cell "$x" "$y" "${line:0:1}"
                line=${line:1} x=$((x + cell_width))
            fi
        done
        y=$((y + cell_height))
    done
    echo '</svg>'
}
