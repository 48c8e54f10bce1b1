"""Synthetic health records for the demos. No real person is in them, and no medical fact."""

from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Literal

from pparm_smc.errors import InputError
from pparm_smc.util.files import atomic_write

DEMO_MIN_SUPPORT = "5%"
DEMO_MIN_CONFIDENCE = "0.7"
RARE_DIAGNOSIS = "Fabry disease"  # a few patients, all at the first hospital

_NOTICE = "Synthetic data, made up for the pparm demo. No real person is in it."

# Each hospital's patients, and the chance that one there with atrial fibrillation takes warfarin
# and that one has it. The rule between them is too rare at two hospitals and too weak at the third.
_HOSPITALS = {"north": (1200, 0.97, 0.04), "south": (1000, 0.97, 0.04), "west": (800, 0.64, 0.19)}


def write_demo(folder: Path, partition: Literal["horizontal", "vertical"]) -> list[Path]:
    """Write the demo's files, and return one argument of `pparm mine` for each party."""
    files = _hospitals() if partition == "horizontal" else _registers()
    contents = {folder / name: _lines(lines) for name, lines in files.items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path}: exists, and is not the demo's; name another folder")
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from error
    for path, content in contents.items():
        with atomic_write(path) as stream:
            stream.write(content)
    suffix = ".csv" if partition == "horizontal" else ".toml"
    return [path for path in contents if path.suffix == suffix]


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _happen(random: Random, chances: dict[str, float]) -> list[str]:
    # Of all the methods of Random, only random() gives the same values in every Python version.
    return [name for name, chance in chances.items() if random.random() < chance]


def _diagnoses(random: Random, *, old: bool, smoker: bool, fibrillation: float) -> list[str]:
    found = _happen(
        random,
        {
            "type 2 diabetes": 0.26 if old else 0.12,
            "asthma": 0.11,
            "COPD": 0.42 if smoker else 0.01,
            "depression": 0.12,
            "atrial fibrillation": fibrillation,
        },
    )
    pressure = 0.55 if "type 2 diabetes" in found else 0.3 if old else 0.08
    return found + _happen(random, {"hypertension": pressure})


def _drugs(random: Random, diagnoses: list[str], warfarin: float) -> list[str]:
    return _happen(
        random,
        {
            "metformin": 0.85 if "type 2 diabetes" in diagnoses else 0.01,
            "lisinopril": 0.45 if "hypertension" in diagnoses else 0.02,
            "salbutamol": 0.88 if "asthma" in diagnoses else 0.01,
            "tiotropium": 0.8 if "COPD" in diagnoses else 0,
            "sertraline": 0.6 if "depression" in diagnoses else 0.01,
            "warfarin": warfarin if "atrial fibrillation" in diagnoses else 0.03,
        },
    )


def _hospitals() -> dict[str, list[str]]:
    random = Random(1)
    files = {"SYNTHETIC.txt": [_NOTICE]}
    for name, (patients, warfarin, fibrillation) in _HOSPITALS.items():
        rows = files[f"{name}.csv"] = []
        for patient in range(patients):
            old, smoker = random.random() < 0.4, random.random() < 0.2
            found = _diagnoses(random, old=old, smoker=smoker, fibrillation=fibrillation)
            facts = found + _drugs(random, found, warfarin) + ["smoker"] * smoker
            if name == "north" and patient % 400 == 7:
                facts.append(RARE_DIAGNOSIS)
            rows.append(",".join(facts) or "check-up")
    return files


def _registers() -> dict[str, list[str]]:
    random = Random(2)
    drugs = ["lisinopril", "metformin", "salbutamol", "sertraline", "tiotropium", "warfarin"]
    clinic, pharmacy, registry = [], [], []
    for number in range(1, 601):
        person = f"SYN-{number:04}"
        age, smoker = 18 + int(random.random() * 72), random.random() < 0.25
        found = _diagnoses(random, old=age >= 65, smoker=smoker, fibrillation=0.04)
        taken = _drugs(random, found, 0.9)
        smoking = "current" if smoker else "former" if random.random() < 0.4 else "never"
        if random.random() < 0.92:
            clinic += [f"{person},{diagnosis}" for diagnosis in found or ["check-up"]]
        if random.random() < 0.9 and taken:
            pharmacy.append(",".join([person, *(str(int(drug in taken)) for drug in drugs)]))
        if random.random() < 0.9:
            registry.append(f"{person},{age},{smoking}")
    for rows in (pharmacy, registry):
        rows.sort(key=lambda _: random.random())

    def settings(party: str, *lines: str) -> list[str]:
        return [f"# {_NOTICE}", f'path = "{party}.csv"', *lines]

    return {
        "SYNTHETIC.txt": [_NOTICE],
        "clinic.csv": ["patient,diagnosis", *clinic],
        "pharmacy.csv": [",".join(["customer", *drugs]), *pharmacy],
        "registry.csv": ["person,age,smoking", *registry],
        "clinic.toml": settings("clinic", 'id = "patient"', 'item = "diagnosis"'),
        "pharmacy.toml": settings("pharmacy", 'layout = "onehot"', 'id = "customer"'),
        "registry.toml": settings(
            "registry", 'layout = "table"', 'id = "person"', "bins = { age = [40, 65] }"
        ),
    }
