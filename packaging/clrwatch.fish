# Completion of clrwatch for fish. What it offers comes from the program itself.

function __clrwatch_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    type -q -- $program; or return
    set -e words[1]
    set -l answer ($program completion --for $words "$typed" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$typed")
    set -l value (string replace -r -- '^--[^=]*=' '' "$typed")
    set -l offers
    switch "$answer[1]"
        case command
            set -e words[1..(contains -i -- -- $words)]
            complete -C (string join -- ' ' (string escape -- $words) "$typed")
            return
        case files
            # Fish offers files to a command that it does not know.
            set offers (complete -C "__clrwatch_no_such_command $value")
        case folders
            set offers (__fish_complete_directories "$value" '')
        case words
            set offers $answer[2..-1]
    end
    string join -- \n "$option"$offers
end

complete -c clrwatch -f -a '(__clrwatch_complete)'
