"""The package version and the versions of its file formats."""

__version__ = "0.2.0"

RESULT_FORMAT_VERSION = 1
"""The schema version of `--json` output and result.json. Keys are only ever added."""

MODEL_FORMAT = 3
"""The version of the model file format. `model.migration` upgrades earlier versions on load."""
