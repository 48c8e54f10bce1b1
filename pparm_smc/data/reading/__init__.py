"""From a file, a DataFrame or Python objects to `Baskets`.

`reader.read` opens the data. Whatever has named columns becomes a `Table`, whose cells the
layouts turn into items. Each distinct cell is cleaned once and then stands for a number.
"""
