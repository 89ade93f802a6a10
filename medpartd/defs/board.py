"""What Dagster shows of some assets, and bringing that into line with what the project holds."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from medpartd.files import digest

Metadata = dict[str, Any]
Spot = tuple[dg.AssetKey, str | None]  # an asset, and its partition if it has any


@dataclass(frozen=True)
class Held:
    """One thing that the project holds. Its metadata is worked out only if Dagster lacks this version."""

    key: dg.AssetKey
    partition: str | None
    version: str
    metadata: Callable[[], Metadata]
    description: str | None = None


@dataclass
class Board:
    instance: dg.DagsterInstance
    specs: Sequence[dg.AssetSpec]
    log: Callable[[dg.AssetMaterialization], None]
    logged: set[Spot] = field(default_factory=set)

    def show(self, held: Held) -> None:
        self._log(held.key, held.partition, held.metadata() | {"version": held.version}, held.description)

    def catch_up(self, held: Sequence[Held]) -> None:
        """Show what Dagster lacks, and stop showing what the project no longer holds."""
        spots = {(each.key, each.partition) for each in held}
        self.instance.wipe_assets([spec.key for spec in self.specs if not self._spots(spec) <= spots])
        shown = self._all_shown(spots)
        for each in held:
            if _value(shown.get((each.key, each.partition)), "version") != each.version:
                self.show(each)

    def keep_to(self, store: str) -> None:
        """The sample and real data never share an asset's partitions or history."""
        other = {"real", "synthetic"} - {store}
        keys = [spec.key for spec in self.specs]
        self.instance.wipe_assets([key for key in keys if _value(self._latest(key), "store") in other])

    def show_again(self, spots: Iterable[Spot]) -> None:
        """Dagster marks all that a failed run planned and did not log as failed, however sound it is."""
        for (key, partition), shown in self._all_shown(set(spots) - self.logged).items():
            self._log(key, partition, shown.metadata, shown.description)

    def last_change(self) -> float:
        """When any of the assets was last materialized."""
        events = (self.instance.get_latest_materialization_event(spec.key) for spec in self.specs)
        return max((event.timestamp for event in events if event), default=0)

    def state(self, held: Iterable[Held]) -> str:
        """While this stays the same, there is nothing to catch up on."""
        return digest(self.last_change(), [(each.key.path, each.partition, each.version) for each in held])

    def is_settled(self) -> bool:
        """Dagster hides a check result unless it came in a later second than the last materialization."""
        return not self.logged and time.time() > self.last_change() + 1

    def _spots(self, spec: dg.AssetSpec) -> set[Spot]:
        if spec.partitions_def is None:
            return {(spec.key, None)} if self._latest(spec.key) else set()
        keys = spec.partitions_def.get_partition_keys()
        statuses = self.instance.get_status_by_partition(spec.key, keys, spec.partitions_def) or {}
        return {(spec.key, key) for key in keys if statuses.get(key) == dg.AssetPartitionStatus.MATERIALIZED}

    def _latest(self, key: dg.AssetKey) -> dg.AssetMaterialization | None:
        records = self.instance.fetch_materializations(key, limit=1).records
        return records[0].asset_materialization if records else None

    def _all_shown(self, spots: Set[Spot]) -> dict[Spot, dg.AssetMaterialization]:
        """Many partitions to a query: one each would outlast a sensor's 60 s on a large set."""
        shown: dict[Spot, dg.AssetMaterialization] = {}
        for key in (spec.key for spec in self.specs):
            if (key, None) in spots and (latest := self._latest(key)):
                shown[key, None] = latest
            missing = {partition for asset, partition in spots if asset == key and partition}
            while missing:
                wanted = dg.AssetRecordsFilter(key, asset_partitions=list(missing))
                newest_first = self.instance.fetch_materializations(wanted, limit=len(missing)).records
                if not newest_first:
                    break
                for each in filter(None, (record.asset_materialization for record in newest_first)):
                    shown.setdefault((key, each.partition), each)
                    missing.discard(each.partition)
        return shown

    def _log(
        self, key: dg.AssetKey, partition: str | None, metadata: Mapping[str, Any], description: str | None
    ) -> None:
        tags = _in_sync(next(spec for spec in self.specs if spec.key == key))
        self.log(dg.AssetMaterialization(key, description, metadata, partition, tags))
        self.logged.add((key, partition))


def _value(shown: dg.AssetMaterialization | None, name: str) -> object:
    return shown.metadata[name].value if shown and name in shown.metadata else None


def _in_sync(spec: dg.AssetSpec) -> dict[str, str]:
    """Without provenance, Dagster calls an asset unsynced for each upstream year that was never loaded."""
    tags = {"dagster/code_version": "medpartd"}
    for name in (dep.asset_key.to_user_string() for dep in spec.deps):
        tags[f"dagster/input_data_version/{name}"] = "INITIAL"
        tags[f"dagster/input_event_pointer/{name}"] = "NULL"
    return tags
