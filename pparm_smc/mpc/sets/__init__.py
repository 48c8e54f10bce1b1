"""Private operations on sets of item names and of ids.

`okvs` finds out which of a party's items are frequent overall, and `names` unites those without
showing who holds them. `alignment` lines up vertical records. Where the sets of ids differ, it
stands on `aes_tags`, or on `tags` and the commutative encryption of `commutative`.
"""
