# Completion of dwell, for fish. `dwell complete` knows the commands and their options.

function __dwell_complete
    set -l words (commandline -opc)
    set -l typed "$(commandline -ct)"
    set -l dwell (string replace -r '^~' -- $HOME $words[1])
    set -l option "$(string match -r -- '^--[^=]*=' $typed)"
    command -q -- $dwell; or return
    for line in ($dwell complete $words[2..] $typed 2>/dev/null)
        set -l fields (string split \t -- $line)
        # Fish completes the arguments of a command that it does not know as files.
        switch $fields[1]
            case word
                printf '%s%s\t%s\n' $option $fields[2..3]
            case files
                complete -C "__dwell_unknown $typed"
            case folders
                complete -C "__dwell_unknown $typed" | string match -er '/$'
            case results
                complete -C "__dwell_unknown $typed" | string match -er '(?:/|\.dwell)$'
            case pids
                printf '%s\n' $option(__fish_complete_pids)
            case command
                set -l before (string escape -- $words[(math $fields[2] + 1)..])
                complete -C "$(string join -- ' ' $before $typed)"
        end
    end
end

complete -c dwell -f -a '(__dwell_complete)'
