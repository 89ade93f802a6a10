"""Seeded synthetic files in CMS's layout: made-up people, real drug names, one set of claims."""

DEFAULT_PRESCRIBERS = 5_000
DEFAULT_SEED = 1
MAX_PRESCRIBERS = 2_000_000
# By column, the values that make a file known as synthetic, whatever its name.
SYNTHETIC_MARKS = {"prscrbr_type_src": "Synthetic", "gnrc_name": "Synthetic Marker Drug"}
