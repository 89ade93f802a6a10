"""The type of an expression, given its parts', and the type errors that DuckDB would let through."""

from collections.abc import Sequence

from sqlglot import exp

from medpartd.databases.googlesql.types import (
    NUMBERS,
    TIMES,
    ArrayOf,
    StructOf,
    Type,
    declared_type,
    element_of,
    type_of,
)
from medpartd.sql.errors import QueryError
from medpartd.sql.parsing import called_name

_BOX = StructOf(tuple((name, "FLOAT64") for name in ("xmin", "ymin", "xmax", "ymax")))
_RETURNING: dict[Type, str] = {
    "INT64": """APPROX_COUNT_DISTINCT ARRAY_LENGTH ASCII BIT_AND BIT_OR BIT_XOR BYTE_LENGTH CHAR_LENGTH
        CHARACTER_LENGTH COUNT COUNTIF DATE_DIFF DATETIME_DIFF DENSE_RANK EDIT_DISTANCE GROUPING INSTR LENGTH
        NTILE OCTET_LENGTH RANGE_BUCKET RANK ROW_NUMBER STRPOS TIMESTAMP_DIFF UNICODE UNIX_DATE UNIX_MICROS
        UNIX_MILLIS UNIX_SECONDS ST_DIMENSION ST_NPOINTS ST_NUMGEOMETRIES ST_NUMPOINTS""",
    "FLOAT64": """ACOS ACOSH ASIN ASINH ATAN ATAN2 ATANH CBRT CORR COS COSH COT COVAR_POP COVAR_SAMP CUME_DIST
        EXP IEEE_DIVIDE LN LOG LOG10 PERCENT_RANK POW POWER RAND SIN SINH SQRT STDDEV STDDEV_POP STDDEV_SAMP
        TAN TANH VAR_POP VAR_SAMP VARIANCE ST_AREA ST_DISTANCE ST_LENGTH ST_PERIMETER ST_X ST_Y""",
    "BOOL": """CONTAINS_SUBSTR ENDS_WITH IS_INF IS_NAN LOGICAL_AND LOGICAL_OR REGEXP_CONTAINS STARTS_WITH
        ST_CONTAINS ST_COVEREDBY ST_COVERS ST_DISJOINT ST_DWITHIN ST_EQUALS ST_INTERSECTS ST_INTERSECTSBOX
        ST_ISEMPTY ST_TOUCHES ST_WITHIN""",
    "STRING": """ARRAY_TO_STRING CHR FORMAT FORMAT_DATE FORMAT_DATETIME FORMAT_TIMESTAMP GENERATE_UUID INITCAP
        JSON_EXTRACT_SCALAR JSON_VALUE TO_BASE64 TO_HEX TO_JSON_STRING ST_ASGEOJSON ST_ASTEXT
        ST_GEOMETRYTYPE""",
    "BYTES": "FROM_BASE64 FROM_HEX MD5 SHA1 SHA256 ST_ASBINARY",
    "DATE": "CURRENT_DATE DATE DATE_FROM_UNIX_DATE LAST_DAY PARSE_DATE",
    "DATETIME": "CURRENT_DATETIME DATETIME PARSE_DATETIME",
    "TIMESTAMP": """CURRENT_TIMESTAMP PARSE_TIMESTAMP TIMESTAMP TIMESTAMP_MICROS TIMESTAMP_MILLIS
        TIMESTAMP_SECONDS""",
    "TIME": "TIME",
    "GEOGRAPHY": """ST_CENTROID ST_CONVEXHULL ST_DIFFERENCE ST_GEOGFROMGEOJSON ST_GEOGFROMTEXT ST_GEOGFROMWKB
        ST_GEOGPOINT ST_INTERSECTION ST_UNION ST_UNION_AGG""",
    ArrayOf("STRING"): "REGEXP_EXTRACT_ALL SPLIT",
    ArrayOf("DATE"): "GENERATE_DATE_ARRAY",
    _BOX: "ST_BOUNDINGBOX ST_EXTENT",
}
RETURNS = {name: kind for kind, names in _RETURNING.items() for name in names.split()}
_ON_TEXT = """LEFT LOWER LPAD LTRIM REGEXP_EXTRACT REGEXP_REPLACE REGEXP_SUBSTR REPEAT REPLACE REVERSE RIGHT
    RPAD RTRIM STRING_AGG SUBSTR SUBSTRING TRANSLATE TRIM UPPER""".split()  # noqa: SIM905
_LIKE_FIRST = """ANY_VALUE ARRAY_CONCAT ARRAY_CONCAT_AGG ARRAY_REVERSE FIRST_VALUE LAST_VALUE MAX MAX_BY MIN
    MIN_BY NTH_VALUE NULLIFZERO PERCENTILE_DISC ZEROIFNULL""".split()  # noqa: SIM905
_FRACTIONAL = ("AVG", "CEIL", "CEILING", "FLOOR", "PERCENTILE_CONT", "ROUND", "TRUNC")
_WRAPPERS = (
    *(exp.Paren, exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.SafeFunc),
    *(exp.Order, exp.Limit, exp.HavingMax, exp.BitwiseNot),
)
_ARITHMETIC: dict[type, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "MOD",
    exp.IntDiv: "DIV",
    exp.SafeAdd: "+",
    exp.SafeSubtract: "-",
    exp.SafeMultiply: "*",
    exp.SafeDivide: "/",
}
BITWISE = (exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.BitwiseLeftShift, exp.BitwiseRightShift)
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ)


def infer(node: exp.Expr) -> Type:
    if isinstance(node, _WRAPPERS):
        return type_of(node.this)
    if type(node) in _ARITHMETIC:
        return _arithmetic(node, _ARITHMETIC[type(node)])
    if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
        _check_condition(node)
        return "BOOL"
    match node:
        case exp.Literal():
            return "STRING" if node.is_string else "INT64" if node.name.isdigit() else "FLOAT64"
        case exp.RawString():
            return "STRING"
        case exp.ByteString():
            return "BYTES"
        case exp.HexString():
            return "INT64"
        case exp.Boolean():
            return "BOOL"
        case exp.Null():
            return "NULL"
        case exp.Interval():
            return "INTERVAL"
        case exp.Cast():
            return declared_type(node.to)
        case exp.Distinct() | exp.Unnest():
            return type_of(node.expressions[0])
        case exp.Neg() | exp.SafeNegate() | exp.Abs() | exp.Sign() | exp.Sum():
            return _number(node.this, called_name(node) or "-")
        case exp.Array() | exp.GenerateSeries():
            element = _unify(list(node.iter_expressions()), "An array")
            if isinstance(element, ArrayOf):
                raise QueryError("An array cannot hold arrays: put each one in a STRUCT.")
            return ArrayOf(element)
        case exp.Bracket():
            if type_of(node.this) in ("STRING", *NUMBERS):
                raise QueryError(f"Only an array can be indexed, not {type_of(node.this)}.")
            return element_of(type_of(node.this))
        case exp.Case():
            return _case(node)
        case exp.If() if not isinstance(node.parent, exp.Case):
            expect(node.this, "BOOL", "IF")
            return _unify([node.args["true"], node.args.get("false")], "IF")
        case exp.Coalesce() | exp.Nullif() | exp.Greatest() | exp.Least():
            return _unify(list(node.iter_expressions()), called_name(node) or "COALESCE")
        case exp.Lag() | exp.Lead():
            return _unify([node.this, node.args.get("default")], node.key.upper())
        case exp.Concat() | exp.DPipe():
            first = type_of(next(node.iter_expressions()))
            return first if isinstance(first, ArrayOf | None) or first == "BYTES" else "STRING"
        case exp.Extract():
            return node.name.upper() if node.name.upper() in TIMES else "INT64"
    return "INT64" if isinstance(node, BITWISE) else _function(node, called_name(node) or "")


def _function(node: exp.Expr, name: str) -> Type:
    first = next(node.iter_expressions(), None) if isinstance(node, exp.Anonymous) else node.this
    if not isinstance(first, exp.Expr):
        return RETURNS.get(name)
    kind = type_of(first)
    if name in ("COUNTIF", "LOGICAL_AND", "LOGICAL_OR"):
        expect(first, "BOOL", name)
    if RETURNS.get(name) == "FLOAT64" and not name.startswith("ST_"):
        _number(first, name)
    for whole_number in filter(None, map(node.args.get, ("start", "length", "decimals"))):
        expect(whole_number, "INT64", name)
    if name in RETURNS:
        return RETURNS[name]
    if name in _ON_TEXT:
        expect(first, "BYTES" if kind == "BYTES" else "STRING", name)
        return kind
    if name in _FRACTIONAL:
        return "FLOAT64" if _number(first, name) in ("INT64", "NULL") else kind
    if name in _LIKE_FIRST:
        return kind
    if name in ("ARRAY_AGG", "APPROX_QUANTILES"):
        return ArrayOf(kind)
    if name == "APPROX_TOP_COUNT":
        return ArrayOf(StructOf((("value", kind), ("count", "INT64"))))
    if name in ("ARRAY_FIRST", "ARRAY_LAST"):
        return element_of(kind)
    family, _, operation = name.partition("_")
    if family in TIMES and operation in ("ADD", "SUB", "TRUNC"):
        return kind if kind in TIMES and family == "DATE" else family
    return None


def expect(node: exp.Expr, kind: str, place: str) -> exp.Expr:
    if type_of(node) not in (kind, "NULL", None):
        raise QueryError(f"{place} needs {kind}, not {type_of(node)}.")
    return node


def common_type(kinds: Sequence[Type], place: str, *, text_literals: bool = False) -> Type:
    """The type that all coerce to. With `text_literals`, STRING may stand for a date or time."""
    known = list(dict.fromkeys(kind for kind in kinds if kind not in (None, "NULL")))
    if text_literals and any(kind in TIMES for kind in known):
        known = [kind for kind in known if kind != "STRING"]
    result: Type
    if len(known) <= 1:
        result = known[0] if known else "NULL"
    elif all(kind in NUMBERS for kind in known):
        result = max(known, key=NUMBERS.index)
    elif set(known) == {"DATE", "DATETIME"}:
        result = "DATETIME"
    elif all(isinstance(kind, ArrayOf) for kind in known):
        result = ArrayOf(common_type([element_of(kind) for kind in known], place))
    elif all(isinstance(kind, StructOf) for kind in known):
        result = _common_struct([kind for kind in known if isinstance(kind, StructOf)], place)
    else:
        raise QueryError(
            f"{place} mixes {known[0]} and {known[-1]}, which GoogleSQL does not convert: "
            "write the value in the other's type, or CAST one."
        )
    # Beside an unknown, a number may yet be widened.
    return None if None in kinds and (result in NUMBERS[:-1] or result == "NULL") else result


def _common_struct(kinds: list[StructOf], place: str) -> Type:
    if len({len(kind.fields) for kind in kinds}) > 1:
        raise QueryError(f"{place} mixes structs with different numbers of fields.")
    columns = zip(*(kind.fields for kind in kinds), strict=True)
    return StructOf(
        tuple((same[0][0], common_type([k for _, k in same], place, text_literals=True)) for same in columns)
    )


def _unify(nodes: Sequence[exp.Expr | None], place: str) -> Type:
    present = [node for node in nodes if node]
    kinds = [type_of(node) for node in present]
    if "NUMERIC" in kinds:  # a literal with a point becomes NUMERIC beside one
        kinds = ["NUMERIC" if node.is_number else type_of(node) for node in present]
    literals = all(node.unnest().is_string for node in present if type_of(node) == "STRING")
    return common_type(kinds, place, text_literals=literals)


def _number(node: exp.Expr, place: str) -> Type:
    if type_of(node) not in (*NUMBERS, "INTERVAL", "NULL", None):
        advice = "use COUNTIF or IF" if type_of(node) == "BOOL" else "CAST it"
        raise QueryError(f"{place} needs a number, not {type_of(node)}: {advice}.")
    return type_of(node)


def _arithmetic(node: exp.Expr, operator: str) -> Type:
    sides = [node.this, node.expression]
    kinds = [type_of(side) for side in sides]
    times = [kind for kind in kinds if kind in TIMES]
    if "INTERVAL" in kinds or len(times) == 2:
        return "INTERVAL" if len(times) != 1 else "DATETIME" if times == ["DATE"] else times[0]
    if times == ["DATE"] and operator in "+-":
        return "DATE"
    for side in sides:
        _number(side, called_name(node) or f"The operator {operator}")
    kind = _unify(sides, operator)
    if operator in ("MOD", "DIV") and kind == "FLOAT64":
        raise QueryError(f"{operator} needs INT64 or NUMERIC, not FLOAT64.")
    return "FLOAT64" if operator == "/" and kind in ("INT64", "NULL") else kind


def _case(node: exp.Case) -> Type:
    branches = node.args["ifs"]
    if node.this:
        _unify([node.this, *(branch.this for branch in branches)], "CASE ... WHEN")
    else:
        for branch in branches:
            expect(branch.this, "BOOL", "WHEN")
    return _unify([*(branch.args["true"] for branch in branches), node.args.get("default")], "CASE ... THEN")


def _check_condition(node: exp.Expr) -> None:
    parts = list(node.iter_expressions())
    if isinstance(node, exp.Connector | exp.Not):
        for part in parts:
            expect(part, "BOOL", node.key.upper())
    elif isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
        expect(node.this, "BOOL", "IS TRUE or IS FALSE")
    elif isinstance(node, exp.EQ | exp.NEQ) and any(isinstance(part, exp.Null) for part in parts):
        raise QueryError("Operands of = and != cannot be literal NULL: use IS NULL or IS NOT NULL.")
    elif isinstance(node, exp.Like):
        if type_of(node.this) != "BYTES":
            expect(node.this, "STRING", "LIKE")
    elif isinstance(node, exp.In) and node.args.get("unnest"):
        common_type([type_of(node.this), element_of(type_of(parts[-1]))], "IN UNNEST", text_literals=True)
    elif isinstance(node, (*COMPARISONS, exp.In, exp.Between)):
        name = next((f" of {part.name}" for part in parts if isinstance(part, exp.Column)), "")
        if _unify(parts, f"The comparison{name}") == "GEOGRAPHY":
            raise QueryError("Geographies cannot be compared with an operator: use ST_EQUALS.")
