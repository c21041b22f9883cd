weft-completion(1)

# NAME

weft-completion - print a shell's completion script
