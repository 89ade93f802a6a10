"""The `state` table: the 62 places that CMS's files name."""

from typing import NamedTuple

from medpartd.us_states import US_STATES, read_places


class State(NamedTuple):
    abbreviation: str
    name: str
    fips: str
    region: str
    is_state: bool


# The codes 9A to 9E are CMS's own, not FIPS.
_ELSEWHERE = {
    "Territory": """AS 60 American Samoa, GU 66 Guam, MP 69 Northern Mariana Islands, PR 72 Puerto Rico,
        VI 78 Virgin Islands""",
    "Armed Forces": """AA 9A Armed Forces Central/South America, AE 9B Armed Forces Europe,
        AP 9C Armed Forces Pacific""",
    "Other": "FM 64 Federated States of Micronesia, XX 9D Unknown, ZZ 9E Foreign Country",
}

STATES = tuple(sorted(State(*place, place in US_STATES) for place in (*US_STATES, *read_places(_ELSEWHERE))))
