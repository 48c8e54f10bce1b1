"""How links behave: the patience with a silent peer, and an emulated delay and rate."""

import re
from dataclasses import dataclass
from typing import Any

from pparm_smc.util.options import Axis, option, parse_options

SHORTEST_TIMEOUT = 0.1
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0}
_BYTES_PER_SECOND = {"bit": 1 / 8, "kbit": 1e3 / 8, "mbit": 1e6 / 8, "gbit": 1e9 / 8}
_LONGEST_WAIT = 7 * 24 * 3600.0


def parse_duration(typed: str | float) -> float:
    """Seconds. A bare number is seconds."""
    seconds = _quantity(str(typed), _SECONDS)
    if seconds is None or seconds > _LONGEST_WAIT:
        raise ValueError(f"takes a time of up to a week, such as 50ms, 30s or 5m, not {typed!r}")
    return seconds


def _parse_timeout(typed: str | float) -> float:
    if (seconds := parse_duration(typed)) < SHORTEST_TIMEOUT:
        raise ValueError(f"must be at least 100ms, not {typed}")
    return seconds


def _parse_rate(typed: str) -> float | None:
    if typed == "unlimited":
        return None
    rate = _quantity(re.sub(r"(?i)bit/s$|bps$", "bit", str(typed)), _BYTES_PER_SECOND)
    if not rate:
        raise ValueError(f"takes a positive rate such as 500kbit, 100Mbit or 1Gbit, not {typed!r}")
    return rate


def _show_rate(rate: float | None) -> str:
    if rate is None:
        return "unlimited"
    for prefix, bits in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if 8 * rate >= bits:
            return f"{8 * rate / bits:g}{prefix}bit"
    return f"{8 * rate:g}bit"


def _quantity(typed: str, units: dict[str, float]) -> float | None:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([a-z]*)", typed.strip().lower())
    if match is None or match[2] not in units:
        return None
    return float(match[1]) * units[match[2]]


@dataclass(frozen=True)
class LinkSettings:
    """Seconds, seconds one way, and bytes a second in each direction of each link."""

    timeout: float = option(
        "Patience with a silent peer.  [default: 30s]", "TIME", _parse_timeout, default=30.0
    )
    latency: float = option(
        "Emulate a one-way delay, such as 50ms.",
        "TIME",
        parse_duration,
        default=0.0,
        axis=Axis("latency", "One-way latency", lambda seconds: f"{seconds * 1000:g}ms"),
    )
    bandwidth: float | None = option(
        "Emulate a link's rate, such as 100Mbit or unlimited.",
        "RATE",
        _parse_rate,
        axis=Axis("bandwidth", "Link rate", _show_rate),
    )

    @classmethod
    def parse(cls, **typed: Any) -> "LinkSettings":
        """Read what users type, such as "30s", "50ms" and "100Mbit"."""
        return cls(**parse_options(cls, typed))
