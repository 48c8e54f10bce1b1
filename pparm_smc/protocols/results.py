"""From what a protocol found to the result that users get."""

from collections.abc import Sequence
from typing import Any

from pparm_smc.job.spec import Job
from pparm_smc.mining.rules import confident_rules
from pparm_smc.protocols.party import Findings
from pparm_smc.results.result import Result


def make_result(
    job: Job,
    parties: Sequence[str],
    findings: Findings,
    cost: dict[str, Any],
) -> Result:
    rules = findings.rules
    if rules is None and job.min_confidence is not None:
        rules = confident_rules(findings.itemsets, job.min_confidence)
    said = {
        *Result.__dataclass_fields__,
        "hide_supports",
    }  # the result has these under its own names
    details = {
        k: value for k, value in job.summary().items() if value is not None and k not in said
    }
    return Result(
        found=findings.itemsets,
        found_rules=rules,
        transactions=findings.goal.transactions,
        min_count=findings.goal.min_count,
        min_confidence=job.min_confidence,
        protocol=job.protocol.name,
        parties=list(parties),
        revealed=findings.revealed,
        cost=cost,
        details=details,
    )
