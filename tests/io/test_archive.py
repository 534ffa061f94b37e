"""Archives of arrays with a JSON header."""

import numpy as np
from reading import capture_error, write_file

from lacunet.io.archive import read_archive, write_archive


def test_archive_round_trips_and_rejects_invalid_files(tmp_path):
    path = tmp_path / "m.model"
    write_archive(path, "model", 2, {"dim": 3}, {"a": np.arange(300)})
    header, arrays = read_archive(path, "model", 2)
    assert (header, list(arrays), arrays["a"].sum()) == ({"dim": 3}, ["a"], 44850)
    assert "newer" in capture_error(read_archive, path, "model", 1)
    assert "a vectors file is needed" in capture_error(read_archive, path, "vectors", 2)
    data = path.read_bytes()
    for corrupt in (data[:-40], data[:500] + b"\xff" + data[501:]):
        assert "can't be read" in capture_error(read_archive, write_file(tmp_path, corrupt, "m.model"), "model", 2)
