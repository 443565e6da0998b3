"""The one reader of tables, for uploads and for prediction files.

`formats` cuts a file into a `Grid` of named cells, with `layout` to tell the table from its titles
and footers. `types` then decides what each column holds. Where a file can be read in two ways, the
reader stops and names the row, the column and the option that settles it.
"""
