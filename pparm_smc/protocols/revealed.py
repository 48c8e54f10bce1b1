"""What a job reveals, in plain words."""

from pparm_smc.protocols.job import Job


def revealed(job: Job, parties: int) -> list[str]:
    """Everything that a tolerated coalition learns beyond its own data."""
    protocol = job.protocol
    if job.hide_supports:
        rules = " and which rules hold" if job.min_confidence is not None else ""
        lines = [f"which itemsets are frequent{rules}, without their counts"]
    else:
        lines = ["every frequent itemset, with its count"]
    lines.append("the number of transactions")

    if job.partition == "horizontal":
        if job.catalog is None and not protocol.full_guarantee:
            lines.append("the name of every item that each party has, united openly")
        elif job.catalog is None:
            lines.append(
                "the most distinct items, and the most locally common items, that any party has, "
                "each rounded up to a power of four"
            )
        if job.collusion == parties - 1:
            counts = "" if job.hide_supports else " and its count of each frequent itemset"
            who = "the other party" if parties == 2 else "all the other parties together"
            lines.append(f"to {who}, by subtraction: a party's number of transactions{counts}")
    else:
        lines.append("which party holds each frequent item")
        lines.append(
            "each party's number of records, and how many each group of parties has in common"
        )
        if not protocol.full_guarantee:
            lines.append("the names of each party's locally frequent items, united openly")
        elif job.join == "inner":
            lines.append(
                "the most locally frequent items that any party has, rounded up to a power of four"
            )
    return [*lines, *protocol.leaks]
