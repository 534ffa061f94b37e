"""The public data sets, which are not in the repository."""

import os
from pathlib import Path

import pytest

DATA_DIRECTORY = Path(os.environ.get("LACUNET_DATA", ""))
needs_data = pytest.mark.skipif("LACUNET_DATA" not in os.environ, reason="LACUNET_DATA names no data directory")
