from pathlib import Path

from medpartd_tests.support.cli import medpartd


def data_check():
    return next(each for each in medpartd("doctor", "--json").json["checks"] if each["name"] != "model")


def test_a_set_on_its_own_tables_is_not_told_to_load_part_d(shop, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert (data_check()["status"], "sales" in data_check()["detail"]) == ("ok", True)
    next(Path().rglob("sales.csv")).unlink()
    assert (data_check()["status"], "sales.csv" in data_check()["detail"]) == ("failed", True)


def test_a_set_on_part_d_is_told_to_load_it(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "medpartd load" in data_check()["detail"]
