"""Back ends that compute on shared bits, behind one interface: `Gates`.

With an honest majority, bits are Shamir-shared, and for one curious party the sharing is
replicated. Without one, they are XOR-shared as in GMW, and an AND takes oblivious transfer (OT).
"""
