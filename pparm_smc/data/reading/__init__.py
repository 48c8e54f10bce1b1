"""From a file, a database, a DataFrame or Python objects to `Baskets`.

Libraries parse each kind of data (`text`, `rows`, `columns`) into one `Table`, whose blocks hold
cells as codes of texts. `sheet` finds the header of text and workbooks, `where` drops rows, and
`layouts` turns the cells into items. `parts` unites several tables' records. No value is changed on
a guess: `doubts` stops where data could mean two things.

How a record is read depends only on that record, the header and the options. Other records can
only have the data refused. Differential privacy rests on this, as one record must not move another.
"""
