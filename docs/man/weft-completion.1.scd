weft-completion(1)

# NAME

weft-completion - print a shell's completion script

# SYNOPSIS

*weft completion* *bash*|*zsh*|*fish*

# DESCRIPTION

Prints the script with which a shell completes weft's commands, options, their
values, paths, and the program after *record* or *trace*. The script asks weft
for the candidates, so it suits every version.

Function names come from the trace that the line has named so far, or from
_trace.weft_. They are quoted, and never evaluated. A name with a control
character is not offered.

# OPTIONS

*--candidates* *--* _WORD_...
	For the scripts: say what may complete the last of the words that follow
	*weft*. The form of the answer may change.

# FILES

An installation has the three scripts under its prefix:

- _share/bash-completion/completions/weft_
- _share/zsh/vendor-completions/\_weft_
- _share/fish/vendor_completions.d/weft.fish_

zsh may search that folder only under _/usr_. For another prefix, add it to *fpath*.

# EXAMPLES

To load a script by hand, in bash, in zsh after *compinit*, and in fish:

```
source <(weft completion bash)
source <(weft completion zsh)
weft completion fish | source
```

# SEE ALSO

*weft*(1)
