"""What an operator sets up: the party's folder, its key, the cards and the policy.

`setup` makes a folder, and `folder` reads one. A card is a party's name, address and certificate;
the parties trust exactly the holders of the `cards` in peers/. `trust` looks inside keys and
certificates, and is apart because its library is slow to load. `policy` has the rules by which a
party refuses a job, and `datasets` those that go with each of its data sets. Every file states its
format, and `format1` reads the settings of 0.1.0.
"""
