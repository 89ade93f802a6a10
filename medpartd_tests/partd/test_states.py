import csv
from collections import Counter

from medpartd.partd.states import STATES
from medpartd_tests.support.paths import shared


def test_the_table_has_62_distinct_places():
    for field in ("abbreviation", "name", "fips"):
        assert len({getattr(state, field) for state in STATES}) == len(STATES) == 62
    assert ("DC", "District of Columbia", "11", "South", True) in STATES
    assert ("AE", "Armed Forces Europe", "9B", "Armed Forces", False) in STATES


def test_the_states_and_dc_fill_the_census_regions():
    regions = Counter(state.region for state in STATES if state.is_state)
    assert regions == {"Northeast": 9, "Midwest": 12, "South": 17, "West": 13}


def test_state_codes_rise_with_the_names():
    by_name = sorted((state for state in STATES if state.is_state), key=lambda state: state.name)
    assert [state.fips for state in by_name] == sorted(state.fips for state in by_name)


def test_codes_agree_with_real_data():
    with next(shared("cms/extract-2023").glob("*_NPI.csv")).open(encoding="utf-8") as file:
        real = {(row["Prscrbr_State_Abrvtn"], row["Prscrbr_State_FIPS"]) for row in csv.DictReader(file)}
    assert len(real) > 50
    assert {pair for pair in real if pair[1]} <= {(state.abbreviation, state.fips) for state in STATES}
