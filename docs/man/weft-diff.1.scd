weft-diff(1)

# NAME

weft-diff - show what changed between two traces
