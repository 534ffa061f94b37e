import os
import subprocess
import sys
from pathlib import Path


def test_kernels_compile_without_warnings():
    """Triton's interpreter accepts code that its compiler rejects."""
    command = [sys.executable, "-W", "error", Path(__file__).with_name("compile_kernels.py")]
    output = subprocess.check_output(command, env=os.environ | {"TRITON_INTERPRET": "0"}, text=True)
    assert set(output.split()) == {
        "_fill_words",
        "_multiply_rows",
        "_fill_first_order_walks",
        "_fill_second_order_walks",
        "_gather_slots",
        "_convert_scores",
        "_apply_updates",
    }
