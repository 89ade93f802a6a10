import datetime
import json
from decimal import Decimal

import pyarrow as pa

from medpartd.cli.output import Output
from medpartd.cli.table_view import print_result
from medpartd.databases.cells import json_rows


def test_every_cell_is_strict_json():
    day = datetime.date(2023, 1, 2)
    cells = [
        float("nan"),
        float("-inf"),
        Decimal("1.50"),
        Decimal("1.00000000000000000001"),
        b"a",
        [{"d": day}],
    ]
    rows = json_rows(pa.table([[cell] for cell in cells], names=["x"] * len(cells)))
    assert json.loads(json.dumps(rows, allow_nan=False)) == [
        ["NaN", "-Infinity", 1.5, "1.00000000000000000001", "YQ==", [{"d": "2023-01-02"}]]
    ]


def test_a_long_result_says_what_it_leaves_out_and_shows_text_as_text(capsys):
    print_result(Output(as_json=False), pa.table({"n": range(70), "s": ["[red]\x1b[2J"] * 70}))
    shown = capsys.readouterr().out
    assert shown.count("[red]") == 50
    assert "\x1b" not in shown
    assert "70 rows; 20 not shown" in shown


def test_a_wide_result_shows_every_column(capsys):
    print_result(Output(as_json=False), pa.table({f"column_{at}": [None] for at in range(80)}))
    assert capsys.readouterr().out.count("NULL") == 80
