weft-help(1)

# NAME

weft-help - list the commands, or show the options of one

# SYNOPSIS

*weft help* [_COMMAND_]

# DESCRIPTION

Alone, lists the commands. With _COMMAND_, prints the same as
*weft* _COMMAND_ *--help*.

# OPTIONS

*-h*, *--help*
	Show the usage of this command.

# SEE ALSO

*weft*(1)
