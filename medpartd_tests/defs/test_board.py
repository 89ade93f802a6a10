import dagster as dg

from medpartd.defs.board import Board, Held


def test_catching_up_compares_with_the_latest_version_of_each_partition():
    spec = dg.AssetSpec("answers", partitions_def=dg.StaticPartitionsDefinition(list("abcd")))

    def held(versions):
        return [Held(spec.key, partition, version, dict) for partition, version in versions.split()]

    with dg.DagsterInstance.ephemeral() as instance:
        for each in held("a1 c1 b1 b2 b3 b4 b5 c2"):
            Board(instance, [spec], instance.report_runless_asset_event).show(each)
        logged = []
        Board(instance, [spec], logged.append).catch_up(held("a1 b5 c1 d1"))
    assert [each.partition for each in logged] == ["c", "d"]
