"""`make bench [ONLY="judge load"]`: each measurement beside its peer, then each feature by interface."""

import compileall
import importlib
import sys
import tempfile
from pathlib import Path

GROUPS = (
    "audit",
    "load",
    "declared",
    "commands",
    "ui",
    "stress",
    "app",
    "evaluate",
    "side_by_side",
    "databases",
    "judge",
)

# As pip does for an installed package and for the peers. Python itself may be set to keep no bytecode.
compileall.compile_dir(Path(__file__).parents[1] / "medpartd", quiet=1)

chosen = sys.argv[1:] or [*GROUPS, "features"]
if beside_peers := sorted(set(chosen) - {"features"}, key=GROUPS.index):
    print("| Work | Input | medpartd | Peak memory | Peer or baseline | Its time | Its time / ours |")
    print("|---|---|--:|--:|---|--:|--:|")
for group in beside_peers:
    with tempfile.TemporaryDirectory() as folder:
        for row in importlib.import_module(f"benchmarks.{group}").rows(Path(folder)):
            memory = f"{row.ours.peak_mb:,.0f} MB" if row.ours.peak_mb else ""
            peer = (
                f"{row.peer.seconds:.2f} s | {row.peer.seconds / row.ours.seconds:.2f}" if row.peer else "|"
            )
            cells = (row.work, row.size, f"{row.ours.seconds:.2f} s", memory, row.peer_name, peer)
            print(f"| {' | '.join(cells)} |", flush=True)
if "features" in chosen:
    with tempfile.TemporaryDirectory() as folder:
        print("", *importlib.import_module("benchmarks.features").lines(Path(folder)), sep="\n")
