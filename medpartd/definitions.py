"""Wiring only: what `medpartd ui`, `dg dev` and `dagster dev` load."""

import gc

from medpartd.defs.wiring import project_definitions
from medpartd.project import Project

# A full collection walks all of Dagster's objects. At the default rate that is a quarter of an audit's time.
gc.set_threshold(100_000)

defs = project_definitions(Project.find())
