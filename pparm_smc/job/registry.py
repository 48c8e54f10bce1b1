"""The registry of protocols. Checks, policies, results and docs all come from its rows."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pparm_smc.errors import InputError
from pparm_smc.limits import DEFAULT_KEY_BITS, MAX_PARTIES
from pparm_smc.util.portable import Portable

Partition = Literal["horizontal", "vertical"]
Backend = Literal["shamir", "ot"]
Guarantee = Literal["full", "weaker"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Protocol:
    """`modules` names, for each partition, the module of this package whose `mine` runs it.

    The `guarantee` is "full" if a tolerated coalition learns only the result and the stated
    sizes. Served parties admit no other protocol by default. A "weaker" one tells item names, and
    `opens` is what else it reveals, by its label in views.

    `backend` says how its gates work: on Shamir shares, which needs an honest majority, or by
    oblivious transfer. With None, any gates that it needs are chosen by the collusion bound.
    """

    name: str
    summary: str
    modules: Mapping[Partition, str]
    guarantee: Guarantee
    backend: Backend | None
    broken_by: str
    least_parties: int = 2
    most_parties: int | None = None
    most_collusion: int = MAX_PARTIES  # a larger coalition learns more than this row says
    hides_supports: bool = True  # whether it can
    adds_noise: bool = False  # whether it can give a differentially private result
    dealer: bool = False  # a further process with no data, so it runs on one machine only
    opens: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, int] = field(default_factory=dict)  # that only some take, with defaults
    needs: tuple[tuple[str, str], ...] = ()  # optional modules, each with its extra
    function: Portable | None = None  # an author's own, in place of a module's `mine`

    @property
    def leaks(self) -> tuple[str, ...]:
        return tuple(self.opens.values())

    @property
    def full_guarantee(self) -> bool:
        return self.guarantee == "full"

    def withstands(self, paths: int | None) -> int:
        """The largest `--collusion`. Each further ring gives a party two more neighbours."""
        further = paths - 1 if paths and "paths" in self.options else 0
        return self.most_collusion + 2 * further

    def check_servable(self) -> None:
        if self.dealer:
            raise InputError(f"--protocol {self.name} needs a dealer, so only `pparm mine` runs it")
        if self.function:
            raise InputError(_NOT_SERVED)


_NOT_SERVED = "a protocol of your own runs on one machine only, never at a served party"
_KEY = {"key_bits": DEFAULT_KEY_BITS}
_PAILLIER = (("phe", "paillier"), ("gmpy2", "paillier"))
_TOTALS = {"totals": "the joint count of every candidate, frequent or not"}
_PRODUCTS = {
    "totals": "the count of every candidate that spans parties, frequent or not; in an inner "
    "join, of every candidate"
}
_UNION = {"union": "which candidates are locally frequent at some party, even if not jointly"}

_ROWS = [
    Protocol(
        name="shamir",
        summary="Shamir shares and a threshold test; the default for three parties or more",
        modules={"horizontal": "horizontal", "vertical": "vertical"},
        guarantee="full",
        backend="shamir",
        least_parties=3,
        adds_noise=True,
        broken_by="more than --collusion parties, which is under half",
    ),
    Protocol(
        name="ot",
        summary="oblivious transfer and a threshold test; the default without an honest majority",
        modules={"horizontal": "horizontal", "vertical": "vertical"},
        guarantee="full",
        backend="ot",
        adds_noise=True,
        broken_by="more than --collusion parties, which may be all but one",
    ),
    Protocol(
        name="paillier-product",
        summary="packed Paillier scalar products and a threshold test",
        modules={"vertical": "paillier_product"},
        guarantee="full",
        backend="ot",
        most_parties=2,
        broken_by="neither party alone",
        options=_KEY,
        needs=_PAILLIER,
    ),
    Protocol(
        name="plain",
        summary="no privacy: the baseline for costs",
        modules={"horizontal": "literature.plain", "vertical": "literature.plain"},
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
    Protocol(
        name="ring-sum",
        summary="the secure sum of Clifton et al., around one ring or over --paths rings",
        modules={"horizontal": "literature.ring_sum"},
        guarantee="weaker",
        backend=None,
        least_parties=3,
        most_collusion=1,
        hides_supports=False,
        opens=_TOTALS,
        broken_by="a party's two neighbours on each of the --paths rings",
        options={"paths": 1},
    ),
    Protocol(
        name="shamir-sum",
        summary="Shamir-shared counts, with the totals opened",
        modules={"horizontal": "literature.shamir_sum"},
        guarantee="weaker",
        backend=None,
        least_parties=3,
        hides_supports=False,
        opens=_TOTALS,
        broken_by="more than --collusion parties",
    ),
    Protocol(
        name="paillier-sum",
        summary="packed Paillier counts; the first party adds them and the second decrypts",
        modules={"horizontal": "literature.paillier_sum"},
        guarantee="weaker",
        backend=None,
        least_parties=3,
        most_collusion=1,
        hides_supports=False,
        opens=_TOTALS,
        broken_by="the first two parties: the aggregator and the key holder",
        options=_KEY,
        needs=_PAILLIER,
    ),
    Protocol(
        name="elgamal-sum",
        summary="elliptic-curve counting in the manner of Chahar et al., by ElGamal on P-256",
        modules={"horizontal": "literature.elgamal_sum"},
        guarantee="weaker",
        backend=None,
        least_parties=3,
        most_collusion=1,
        hides_supports=False,
        opens=_TOTALS,
        broken_by="the first two parties: the aggregator and the key holder",
        needs=(("Crypto.PublicKey.ECC", "elgamal"),),
    ),
    Protocol(
        name="kantarcioglu-clifton",
        summary="local pruning, a union by commutative encryption, a ring sum and a comparison",
        modules={"horizontal": "literature.kantarcioglu_clifton"},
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
    Protocol(
        name="tassa",
        summary="the same, with the union from Tassa's THRESHOLD, SETINC and UNIFI",
        modules={"horizontal": "literature.tassa"},
        guarantee="weaker",
        backend="ot",
        least_parties=3,
        most_collusion=1,
        opens=_UNION,
        broken_by="a party's two ring neighbours, or any two of the first, second and last party",
    ),
    Protocol(
        name="vaidya-clifton",
        summary="the algebraic scalar product, known to be broken",
        modules={"vertical": "literature.vaidya_clifton"},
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
    Protocol(
        name="zhong",
        summary="homomorphic counting that opens one bit for each candidate",
        modules={"vertical": "literature.zhong"},
        guarantee="weaker",
        backend="ot",
        most_parties=2,
        broken_by="neither party alone",
        options=_KEY,
        needs=_PAILLIER,
    ),
    Protocol(
        name="commodity-product",
        summary="Du and Atallah's scalar product, with masks from a dealer that has no data",
        modules={"vertical": "literature.commodity_product"},
        guarantee="weaker",
        backend="ot",
        most_parties=2,
        hides_supports=False,
        dealer=True,
        opens={**_PRODUCTS, "order": "to the dealer, the numbers of records and of candidates"},
        broken_by="the dealer and either party",
    ),
    Protocol(
        name="set-intersection",
        summary="the size of the intersection of sets of records, by commutative encryption",
        modules={"vertical": "literature.set_intersection"},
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
]
PROTOCOLS = {row.name: row for row in _ROWS}


def find_protocol(asked: object) -> Protocol:
    """A name is only ever looked up here, so a submitter cannot make a party load code."""
    if isinstance(asked, Protocol):
        return asked
    if callable(asked):
        return _own(getattr(asked, "__name__", "own"), asked)
    if isinstance(asked, str) and asked in PROTOCOLS:
        return PROTOCOLS[asked]
    if ":" in str(asked):
        raise InputError(_NOT_SERVED)
    raise InputError(
        f"--protocol must be one of {', '.join(PROTOCOLS)}, or package.module:function, "
        f"not {asked!r}"
    )


def import_protocol(asked: object) -> Protocol:
    """`find_protocol` for a local job, which also imports `package.module:function`."""
    if not isinstance(asked, str) or ":" not in asked:
        return find_protocol(asked)
    # Last, so that a file in the current folder can be named but hides no installed module.
    if (here := os.getcwd()) not in sys.path:  # noqa: PTH109
        sys.path.append(here)
    try:
        return _own(asked, pkgutil.resolve_name(asked))
    except Exception as error:  # the module's own code may raise anything
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"--protocol {asked} cannot be loaded: {cause}") from error


def _own(name: str, function: Any) -> Protocol:
    """The row of an author's own protocol, which claims nothing for it."""
    if not inspect.iscoroutinefunction(function):
        raise InputError(f"the protocol {name} must be an `async def` function of a party")
    if name in PROTOCOLS:
        raise InputError(f"{name} is the name of a built-in protocol; give yours another")
    claim = " ".join((function.__doc__ or "").split()).partition("Reveals:")[2]
    claim = claim.partition("Assumes:")[0].partition("Rounds:")[0].strip(" .")
    unchecked = f"whatever the messages of {name} show, which nothing has checked"
    return Protocol(
        name=name,
        summary="an author's own protocol",
        modules=dict.fromkeys(get_args(Partition), "runner"),
        guarantee="weaker",
        backend=None,
        broken_by="coalitions that only its author knows",
        hides_supports=False,
        opens={"unchecked": unchecked + (f". By its docstring: {claim}" if claim else "")},
        function=Portable(function),
    )
