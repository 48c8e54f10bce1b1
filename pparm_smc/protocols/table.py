"""The table of protocols. Checks, results and docs all come from it. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pparm_smc.limits import MAX_PARTIES
from pparm_smc.protocols.job import Job, Partition

Backend = Literal["shamir", "ot"]
Guarantee = Literal["full", "weaker"]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """`modules` names, for each partition, the module of this package whose `mine` runs it.

    The `guarantee` is "full" if a tolerated coalition learns only the result and the stated
    sizes. Served parties admit no other protocol by default. A "weaker" one tells item names, and
    `opens` is what else it reveals, by its label in views.

    `backend` says how its gates work: on Shamir shares, which needs an honest majority, or by
    oblivious transfer. With None, any gates that it needs are chosen by the collusion bound.
    """

    summary: str
    modules: Mapping[Partition, str]
    guarantee: Guarantee
    backend: Backend | None
    broken_by: str
    least_parties: int = 2
    most_parties: int | None = None
    most_collusion: int = MAX_PARTIES  # a larger coalition learns more than this row says
    hides_supports: bool = True  # whether it can
    dealer: bool = False  # a further process with no data, so it runs on one machine only
    opens: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = ()  # the fields of `Job` that only some protocols take
    needs: tuple[tuple[str, str], ...] = ()  # optional modules, each with its extra

    @property
    def leaks(self) -> tuple[str, ...]:
        return tuple(self.opens.values())

    @property
    def full_guarantee(self) -> bool:
        return self.guarantee == "full"

    def module(self, partition: Partition) -> str:
        return f"{__package__}.{self.modules[partition]}"

    def withstands(self, paths: int | None) -> int:
        """The largest `--collusion`. Each further ring gives a party two more neighbours."""
        further = paths - 1 if paths and "paths" in self.options else 0
        return self.most_collusion + 2 * further

    def objection(self, job: Job, parties: int) -> str | None:
        """Why this protocol cannot run the job, if it cannot."""
        if job.partition not in self.modules:
            return f"is for {' and '.join(self.modules)} partitions"
        if parties < self.least_parties:
            return f"needs {self.least_parties} parties or more"
        if self.most_parties is not None and parties > self.most_parties:
            return f"is for at most {self.most_parties} parties"
        if self.backend == "shamir" and 2 * job.collusion >= parties:
            most = (parties - 1) // 2
            return f"needs an honest majority: with {parties} parties, --collusion up to {most}"
        if job.collusion > (most := self.withstands(job.paths)):
            return f"takes --collusion up to {most}, as it is broken by {self.broken_by}"
        if job.hide_supports and not self.hides_supports:
            return "opens counts, so it cannot hide supports"
        return None


_PAILLIER = (("phe", "paillier"), ("gmpy2", "paillier"))
_TOTALS = {"totals": "the joint count of every candidate, frequent or not"}
_PRODUCTS = {
    "totals": "the count of every candidate that spans parties, frequent or not; in an inner "
    "join, of every candidate"
}
_UNION = {"union": "which candidates are locally frequent at some party, even if not jointly"}

PROTOCOLS: dict[str, Protocol] = {
    "shamir": Protocol(
        summary="Shamir shares and a threshold test; the default for three parties or more",
        modules={"horizontal": "horizontal", "vertical": "vertical"},
        guarantee="full",
        backend="shamir",
        least_parties=3,
        broken_by="more than --collusion parties, which is under half",
    ),
    "ot": Protocol(
        summary="oblivious transfer and a threshold test; the default without an honest majority",
        modules={"horizontal": "horizontal", "vertical": "vertical"},
        guarantee="full",
        backend="ot",
        broken_by="more than --collusion parties, which may be all but one",
    ),
    "paillier-product": Protocol(
        summary="packed Paillier scalar products and a threshold test",
        modules={"vertical": "paillier_product"},
        guarantee="full",
        backend="ot",
        most_parties=2,
        broken_by="neither party alone",
        options=("key_bits",),
        needs=_PAILLIER,
    ),
    "plain": Protocol(
        summary="no privacy: the baseline for costs",
        modules={"horizontal": "published.plain", "vertical": "published.plain"},
        guarantee="weaker",
        backend=None,
        hides_supports=False,
        opens={
            "inputs": "each party's number of transactions and own count of every candidate; or, "
            "vertically, its ids and, to the first party, which records have each of its locally "
            "frequent items",
            **_TOTALS,
        },
        broken_by="any one party",
    ),
    "ring-sum": Protocol(
        summary="the secure sum of Clifton et al., around one ring or over --paths rings",
        modules={"horizontal": "published.ring_sum"},
        guarantee="weaker",
        backend=None,
        least_parties=3,
        most_collusion=1,
        hides_supports=False,
        opens=_TOTALS,
        broken_by="a party's two neighbours on each of the --paths rings",
        options=("paths",),
    ),
    "shamir-sum": Protocol(
        summary="Shamir-shared counts, with the totals opened",
        modules={"horizontal": "published.shamir_sum"},
        guarantee="weaker",
        backend=None,
        least_parties=3,
        hides_supports=False,
        opens=_TOTALS,
        broken_by="more than --collusion parties",
    ),
    "paillier-sum": Protocol(
        summary="packed Paillier counts; the first party adds them and the second decrypts",
        modules={"horizontal": "published.paillier_sum"},
        guarantee="weaker",
        backend=None,
        least_parties=3,
        most_collusion=1,
        hides_supports=False,
        opens=_TOTALS,
        broken_by="the first two parties: the aggregator and the key holder",
        options=("key_bits",),
        needs=_PAILLIER,
    ),
    "elgamal-sum": Protocol(
        summary="elliptic-curve counting in the manner of Chahar et al., by ElGamal on P-256",
        modules={"horizontal": "published.elgamal_sum"},
        guarantee="weaker",
        backend=None,
        least_parties=3,
        most_collusion=1,
        hides_supports=False,
        opens=_TOTALS,
        broken_by="the first two parties: the aggregator and the key holder",
        needs=(("Crypto.PublicKey.ECC", "elgamal"),),
    ),
    "kantarcioglu-clifton": Protocol(
        summary="local pruning, a union by commutative encryption, a ring sum and a comparison",
        modules={"horizontal": "published.kantarcioglu_clifton"},
        guarantee="weaker",
        backend="ot",
        least_parties=3,
        most_collusion=1,
        opens={
            **_UNION,
            "overlaps": "how many locally frequent candidates parties have in common",
        },
        broken_by="a party's two ring neighbours, or the first and the last party",
    ),
    "tassa": Protocol(
        summary="the same, with the union from Tassa's THRESHOLD, SETINC and UNIFI",
        modules={"horizontal": "published.tassa"},
        guarantee="weaker",
        backend="ot",
        least_parties=3,
        most_collusion=1,
        opens=_UNION,
        broken_by="a party's two ring neighbours, or any two of the first, second and last party",
    ),
    "vaidya-clifton": Protocol(
        summary="the algebraic scalar product, known to be broken",
        modules={"vertical": "published.vaidya_clifton"},
        guarantee="weaker",
        backend="ot",
        most_parties=2,
        hides_supports=False,
        opens={
            **_PRODUCTS,
            "equations": "to each party, a linear equation for every two records of the other's "
            "column, which is enough to fix its bits, and so to tell which records it has",
        },
        broken_by="either party alone",
    ),
    "zhong": Protocol(
        summary="homomorphic counting that opens one bit for each candidate",
        modules={"vertical": "published.zhong"},
        guarantee="weaker",
        backend="ot",
        most_parties=2,
        broken_by="neither party alone",
        options=("key_bits",),
        needs=_PAILLIER,
    ),
    "commodity-product": Protocol(
        summary="Du and Atallah's scalar product, with masks from a dealer that has no data",
        modules={"vertical": "published.commodity_product"},
        guarantee="weaker",
        backend="ot",
        most_parties=2,
        hides_supports=False,
        dealer=True,
        opens={**_PRODUCTS, "order": "to the dealer, the numbers of records and of candidates"},
        broken_by="the dealer and either party",
    ),
    "set-intersection": Protocol(
        summary="the size of the intersection of sets of records, by commutative encryption",
        modules={"vertical": "published.set_intersection"},
        guarantee="weaker",
        backend=None,
        hides_supports=False,
        opens={
            **_PRODUCTS,
            "overlaps": "to a candidate's first owner, or to others of its owners who collude, "
            "the count of the parts of any two or more of its owners",
        },
        broken_by="no coalition short of all parties",
    ),
}
