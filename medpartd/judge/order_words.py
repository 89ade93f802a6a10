"""Whether a question's words ask for its rows in an order. It reads English."""

import re
from enum import Enum

from medpartd.judge.terms import Terms


class AskedOrder(Enum):
    NONE = "none"
    EITHER_WAY = "either way"  # "sorted by age"
    ONE_WAY = "one way"  # "oldest first"


def _any_of(*patterns: str) -> str:
    """Not compiled here: that is slow, and most runs have no answer in another order."""
    return "(?i)" + "|".join(rf"\b(?:{pattern})(?!\w)" for pattern in patterns)


_END = (
    r"(?:(?:high|low|larg|bigg|small|great|old|young|new|lat|earli|long|short|tall|few|cheap|heavi|light"
    r"|fast|slow|busi|rich|poor|near|clos|far|furth|farth|costli|prici|dear|strong|weak|deep|wid|hott|cold"
    r"|warm|quick|rar|common|soon)(?:e?st|er)?|large|big|late|early|heavy|best|worst|most|least|more|less"
    r"|top|bottom|max(?:imum)?|min(?:imum)?|recent)"
)
_CLAUSE_ENDS = r"(?=\s*(?:[.,;:?!)]|$)|\s+(?:and|then|with|please|by|for|in|within)\b)"
_NO_ORDER = _any_of(r"in (?:any|no particular) order", r"order (?:does not|doesn't) matter")
_ONE_WAY = _any_of(
    r"(?:a|de)scending(?:ly)?|asc|desc|alphabetic(?:al)?(?:ly)?|alphabeti[sz]ed?",
    r"(?:lexicographic|chronologic)(?:al)?(?:ly)?|a ?(?:to|-|\u2013) ?z|z ?(?:to|-|\u2013) ?a",
    r"(?:increasing|decreasing|rising|falling|reversed?) order|order of (?:increasing|decreasing)",
    r"(?:sort|order|rank)\w* by (?:increasing|decreasing)",
    rf"{_END}(?: [\w'-]+){{0,3}}[ -]"
    rf"(?:first(?!(?:,| and) (?:last|middle))|last|at the (?:top|bottom)|on top){_CLAUSE_ENDS}",
    rf"{_END}(?: [\w'-]+){{0,2}}[ -]to[ -](?:the )?{_END}",
    rf"(?:start|beginn?)(?:ing)? (?:with|from) the {_END}|from the {_END}(?: \w+)? (?:down|up)(?:wards?)?",
)
# "Items ordered by a customer" are bought, not sorted.
_BOUGHT = _any_of(
    r"(?:was|were|been|never|not|ever)(?: [\w'-]+){0,3} ordered by",
    r"ordered by (?:an?|each|every|any|all|no|both|more|fewer|at least|someone|people|\w+ #?\d+)",
    r"ordered by (?:the )?(?:\w+ )?(?:customers|clients|users|buyers|patients|doctors)(?!')",
)
_EITHER_WAY = _any_of(
    r"sort(?:ed|ing)|(?<!what )(?<!which )sort(?! of)|order(?:ed|ing)? by|ordered (?:according|in|from)",
    r"(?:ranked|arranged) (?:by|from|in|according)|in (?:the )?order (?:of|in which)",
    rf"in (?:(?:date|time|rank|name|numeric(?:al)?|calendar|month|year) )?order{_CLAUSE_ENDS}",
    r"(?:(?<![\w'] )|(?<=and )|(?<=then )|(?<=please )|(?<=you ))(?:rank|arrange|order) "
    r"(?:the|them|these|those|all|each|our|it|\w+s)",
)
_TIE_BREAKS = _any_of(r"then (?:by|alphabetic\w*|in|on)|ties?|tied|tie-?break\w*")


def asked_order(terms: Terms) -> AskedOrder:
    if terms.ordered != "auto":
        return AskedOrder.ONE_WAY if terms.ordered else AskedOrder.NONE
    words = " ".join(terms.question.split())
    if re.search(_NO_ORDER, words):
        return AskedOrder.NONE
    if re.search(_ONE_WAY, words):
        return AskedOrder.ONE_WAY
    return AskedOrder.EITHER_WAY if re.search(_EITHER_WAY, re.sub(_BOUGHT, "", words)) else AskedOrder.NONE


def asks_for_tie_breaks(terms: Terms) -> bool:
    """As in "by cost, then by name"."""
    return bool(re.search(_TIE_BREAKS, terms.question))
