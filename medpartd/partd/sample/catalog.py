"""The sample's drugs and specialties, and how often each specialty prescribes each drug.

The names are real. Every number is made up to be plausible. In drugs.csv, `weight` is relative claims and
`price` is USD per claim, both in the base year, and `growth` is percent a year. In specialties.csv, `focus`
multiplies the weights of some groups of drugs, and `others` multiplies the rest.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd

from medpartd.partd.sample import SYNTHETIC_MARKS

BASE_YEAR = 2023
FLAGS = ("opioid", "long_acting", "antibiotic", "antipsychotic")

# Claims per patient in a year, and days' supply per claim.
_COURSES = {"acute": (1.4, 9), "dental": (1.2, 8), "skin": (1.7, 24), "opioid": (3.2, 20), "cancer": (7, 30)}
_LONG_TERM_COURSE = (4.0, 62)


@dataclass(frozen=True)
class DrugCatalog:
    drugs: pd.DataFrame  # in the order of CMS's files; a drug is known by its row number
    specialties: pd.DataFrame
    mix: npt.NDArray[np.float64]  # specialty by drug: the share of the specialty's claims
    marker: int


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name(name), keep_default_na=False, float_precision="round_trip")


@cache
def catalog() -> DrugCatalog:
    drugs = _read("drugs.csv")
    courses = np.array([_COURSES.get(group, _LONG_TERM_COURSE) for group in drugs["group"]])
    drugs = drugs.assign(
        **{flag: drugs["flags"].str.contains(flag) for flag in FLAGS},
        brand=drugs["brand"].where(drugs["brand"] != "", drugs["generic"]),
        claims_per_patient=courses[:, 0],
        days_per_claim=courses[:, 1],
    ).sort_values(["brand", "generic"], ignore_index=True)
    specialties = _read("specialties.csv")
    groups = drugs["group"].tolist()
    affinities = []
    for others, focus in zip(specialties["others"], specialties["focus"], strict=True):
        factors = dict(pair.split(":") for pair in focus.split())
        affinities.append([float(factors.get(group, others)) for group in groups])
    mix = np.array(affinities) * drugs["weight"].to_numpy()
    marker = drugs["generic"].tolist().index(SYNTHETIC_MARKS["gnrc_name"])
    return DrugCatalog(drugs, specialties, mix / mix.sum(axis=1, keepdims=True), marker)
