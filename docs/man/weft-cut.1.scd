weft-cut(1)

# NAME

weft-cut - make a smaller trace, or one that is safe to share
