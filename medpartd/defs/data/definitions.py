"""Wiring only: the assets, jobs and sensors of the Part D data."""

import dagster as dg

from medpartd.defs.data.assets import DOWNLOAD_JOB, LOAD_JOB, data_assets
from medpartd.defs.data.expiry import remove_expiry
from medpartd.defs.data.sensor import VERIFY_JOB, data_verification_sensor
from medpartd.defs.data.specs import FILES
from medpartd.defs.data.sync import data_sync_sensor
from medpartd.defs.steps import FORM
from medpartd.settings import Settings


def data_definitions(settings: Settings) -> dg.Definitions:
    assets = data_assets(settings)
    blocking = dg.AssetSelection.checks(*(spec.key for spec in assets.check_specs if spec.blocking))
    jobs = {
        DOWNLOAD_JOB: (
            dg.AssetSelection.assets(FILES.key),
            f"Fetch CMS's files for the chosen years, about 4.5 GB each. {FORM} `years`.",
        ),
        # With `cms_files` left out, Dagster would warn that loading `paths` cannot work.
        LOAD_JOB: (
            dg.AssetSelection.assets(assets).without_checks() | blocking,
            f"Load the downloaded files, or `paths`. It downloads nothing. {FORM} `paths`.",
        ),
        VERIFY_JOB: (
            dg.AssetSelection.checks(*assets.check_keys),
            "Run every data check. It loads nothing and calls no model.",
        ),
    }
    asset_jobs = [
        dg.define_asset_job(name, chosen, description=words) for name, (chosen, words) in jobs.items()
    ]
    return dg.Definitions(
        assets=[assets],
        jobs=[*asset_jobs, remove_expiry] if settings.warehouse == "bigquery" else asset_jobs,
        sensors=[data_sync_sensor, data_verification_sensor],
    )
