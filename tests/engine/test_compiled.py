import os
import subprocess
import sys


def test_fresh_and_cached_kernels_give_the_same_digits(tmp_path):
    def scores(folder):
        command = [sys.executable, "-m", "dust_app", "run", "linear", "--out", tmp_path / folder]
        subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, check=True)
        return (tmp_path / folder / "errors.csv").read_bytes()

    assert scores("fresh") == scores("cached")
