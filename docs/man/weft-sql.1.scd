weft-sql(1)

# NAME

weft-sql - query one trace or many with SQL
