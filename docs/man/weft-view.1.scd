weft-view(1)

# NAME

weft-view - explore a trace in a browser
