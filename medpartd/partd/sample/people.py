"""Made-up prescribers: who and where they are, and what their practices are like."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pandas as pd

from medpartd.partd.sample import SYNTHETIC_MARKS
from medpartd.partd.sample.catalog import catalog
from medpartd.partd.states import STATES

_Integers = npt.NDArray[np.int64]

# Prescribers per thousand, roughly. Other states get _SMALL_STATE and other places _SMALL_PLACE.
_LARGE_PLACES = {
    "CA": 103, "NY": 76, "TX": 68, "FL": 66, "PA": 48, "IL": 38, "OH": 38, "MI": 34, "NC": 32, "MA": 29,
    "GA": 27, "NJ": 26, "WA": 23, "VA": 23, "TN": 22, "AZ": 21, "MD": 20, "IN": 19, "MO": 18, "MN": 18,
    "WI": 17, "CO": 17, "SC": 15, "KY": 14, "CT": 14, "OR": 14, "LA": 13, "AL": 12, "OK": 10, "PR": 8,
}  # fmt: skip
_SMALL_STATE = 6
_SMALL_PLACE = 0.2
_RUCA_SHARES = {
    "1": 74, "1.1": 1.5, "2": 4, "3": 0.5, "4": 8, "4.1": 0.5, "5": 1, "6": 0.3, "7": 4, "7.1": 0.5,
    "8": 0.6, "9": 0.4, "10": 2, "10.1": 0.4, "10.2": 0.7, "10.3": 0.4, "99": 1.2,
}  # fmt: skip
_RUCA_WORDS = {
    code: f"{area}: {flow}"
    for area, codes in (
        ("Metropolitan area", "1 2 3"),
        ("Micropolitan area", "4 5 6"),
        ("Small town", "7 8 9"),
    )
    for code, flow in zip(
        codes.split(),
        (
            "core, with most commuting inside its own urban area",
            "high commuting, with 30% or more to an urban area",
            "low commuting, with 10% to 30% to an urban area",
        ),
        strict=True,
    )
} | {"10": "Rural area: most commuting is to a tract outside any urban area", "99": "Unknown"}

_FIRST_NAMES = """Alex Amara Avery Carmen Casey Dana Devika Elliot Emeka Farah Hollis Imani Jordan José
    Kendall Leilani Marlowe Mei Morgan Nadia Noel Parker Quinn Ravi Reese Robin Rowan Sasha Taylor Zoë"""
_NAME_STARTS = """Alder Amber Birch Bramble Cedar Clover Dapple Elder Fennel Gorse Hazel Juniper Larch Maple
    Nettle O'Quill Pebble Sorrel Tansy Thistle Umber Vetch Willow Yarrow"""
_SURNAME_ENDS = "by cott fen garth holt lund mere nook ow rick shaw vane wick wyn"
_TOWN_ENDS = "burg dale ford haven port ton view ville"


def _joined(starts: str, ends: str) -> list[str]:
    return [start + end for start in starts.split() for end in ends.split()]


def _npis(numbers: _Integers) -> _Integers:
    """Real NPIs start with 1 or 2 and end in a Luhn check digit. These do neither."""
    stems = 990_000_000 + numbers
    total = np.full_like(stems, 24)  # what the prefix 80840 adds to every NPI's check
    for position in range(9):
        digit = stems // 10**position % 10 * (2 - position % 2)
        total += digit // 10 + digit % 10
    return stems * 10 + (1 - total) % 10


def _spread(weights: Sequence[float], numbers: _Integers, step: float, offset: float) -> _Integers:
    """Choose by weight along an even sequence, so that a small sample has the right proportions too."""
    bounds = np.cumsum(weights)
    return np.searchsorted(bounds[:-1] / bounds[-1], (offset + numbers * step) % 1, side="right")


def _places_and_specialties(numbers: _Integers, seed: int) -> tuple[_Integers, _Integers]:
    specialties = catalog().specialties
    offsets = np.random.default_rng(seed).random(2)
    weights = [
        _LARGE_PLACES.get(state.abbreviation, _SMALL_STATE if state.is_state else _SMALL_PLACE)
        for state in STATES
    ]
    place = _spread(weights, numbers, 5**0.5 / 2 - 0.5, offsets[0])
    specialty = _spread(specialties["share"].tolist(), numbers, 2**0.5, offsets[1])

    # Whatever the seed, the first few hundred hold a family doctor in every place and 30 Florida internists.
    abbreviations = [state.abbreviation for state in STATES]
    names = specialties["specialty"].tolist()
    everywhere = (numbers % 10 == 5) & (numbers < 10 * len(STATES))
    place[everywhere], specialty[everywhere] = numbers[everywhere] // 10, names.index("Family Practice")
    florida = (numbers % 10 == 1) & (numbers < 300)
    place[florida], specialty[florida] = abbreviations.index("FL"), names.index("Internal Medicine")
    place[numbers == 0] = abbreviations.index("XX")  # the marker drug's prescriber
    return place, specialty


def make_prescribers(numbers: _Integers, seed: int) -> pd.DataFrame:
    """One row for each number. Columns in mixed case go into the files; the others drive the claims."""
    rng = np.random.default_rng([seed, int(numbers[0]), 1])
    count = len(numbers)

    def any_of(values: Sequence[str]) -> pd.Series:
        return pd.Series(np.array(values, object)[rng.integers(len(values), size=count)])

    def digits(low: int, high: int) -> pd.Series:
        return pd.Series(rng.integers(low, high, count)).astype(str)

    place, specialty = _places_and_specialties(numbers, seed)
    states = pd.DataFrame(STATES).iloc[place].reset_index()
    practice = catalog().specialties.iloc[specialty].reset_index()
    ruca = np.array(list(_RUCA_SHARES))[_spread(list(_RUCA_SHARES.values()), numbers, 3**0.5, rng.random())]
    spread = 1.28
    size = rng.lognormal(-(spread**2) / 2, spread, count).clip(max=20)
    # Southern practices are busier, so that a state's average is not the nation's.
    size *= np.where(states["region"] == "South", 1.1, 0.94)
    return pd.DataFrame(
        {
            "number": numbers,
            "place": place,
            "specialty": specialty,
            "yearly_claims": practice["claims"] * size,
            "age": practice["age"] + rng.normal(0, 2.5, count),
            # Busier practices have sicker patients, so a weighted average differs from a simple one.
            "risk": practice["risk"] * rng.lognormal(0, 0.2, count) * size**0.08,
            "subsidy_share": rng.beta(2, 4.5, count),
            "advantage_share": rng.beta(6, 5, count),
            "Prscrbr_NPI": _npis(numbers).astype(str),
            "Prscrbr_Last_Org_Name": any_of(_joined(_NAME_STARTS, _SURNAME_ENDS)),
            "Prscrbr_First_Name": any_of(_FIRST_NAMES.split()),
            "Prscrbr_MI": any_of([*"ABCDEJKLMRST", "", "", "", ""]),
            "Prscrbr_Crdntls": practice["credentials"],
            "Prscrbr_St1": digits(1, 9999) + any_of([" Sample St", " Example Ave", " Specimen Blvd"]),
            "Prscrbr_St2": any_of(["Suite 100", "Suite 210", "", "", "", ""]),
            "Prscrbr_City": any_of(_joined(_NAME_STARTS, _TOWN_ENDS)),
            "Prscrbr_State_Abrvtn": states["abbreviation"],
            "Prscrbr_State_FIPS": states["fips"],
            "Prscrbr_Zip5": digits(600, 99950).str.zfill(5),
            "Prscrbr_RUCA": ruca,
            "Prscrbr_RUCA_Desc": [_RUCA_WORDS[code.partition(".")[0]] for code in ruca.tolist()],
            "Prscrbr_Cntry": np.where(states["abbreviation"] == "ZZ", "CA", "US"),
            "Prscrbr_Type": practice["specialty"],
        }
    ).assign(Prscrbr_Ent_Cd="I", Prscrbr_Type_Src=SYNTHETIC_MARKS["prscrbr_type_src"])


def active_in(prescribers: pd.DataFrame, year: int) -> pd.DataFrame:
    """Three in a hundred start each year, and all have started by 2024."""
    started = prescribers["number"] * 37 % 101 < 101 - 3 * (2024 - year)
    return prescribers[started].reset_index(drop=True)
