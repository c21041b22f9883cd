# Completes weft's command lines in fish, by asking weft. No candidate is ever expanded.

function __weft_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l plain (string unescape -- "$typed")
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    set -l reply ($program completion --candidates -- $words "$plain" 2>/dev/null)
    set -l head (string split ' ' -- "$reply[1]")
    set -e reply[1]

    switch $head[1]
        case words
            string join \n -- $reply
        case program
            set words (string escape -- $words)
            test $head[2] -gt 0; and set -e words[1..$head[2]]
            complete --do-complete (string join ' ' -- $words "$typed")
        case files folders users
            set -l lead (string sub --length $head[2] -- "$typed")
            set -l rest (string sub --start (math $head[2] + 1) -- "$typed")
            switch $head[1]
                case files
                    # A command that fish does not know gets paths.
                    set reply (complete --do-complete "__weft_any_command $rest")
                case folders
                    set reply (__fish_complete_directories "$rest")
                case users
                    set reply (__fish_complete_users)
            end
            string join \n -- "$lead"$reply
    end
end

complete --command weft --no-files --arguments '(__weft_complete)'
