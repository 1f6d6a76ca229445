"""A wheel and a git URL each give a whole product, used from outside the checkout."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    output(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_a_preset_and_serves_the_page(source, tmp_path, visit):
    home = tmp_path / "env"
    venv.create(home, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    python, dustlab, packages = (
        Path(paths["scripts"], "python"),
        Path(paths["scripts"], "dustlab"),
        paths["purelib"],
    )
    output(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", source(tmp_path))
    # Borrow the libraries, but not the editable DustLab: a path entry runs no other .pth file.
    Path(packages, "libraries.pth").write_text(sysconfig.get_path("purelib"))

    assets = output("git", "ls-files", "assets", cwd=CHECKOUT).split()
    assert not [name for name in assets if not Path(packages, f"dust_{name}").exists()]
    where = output(python, "-c", "import dust_engine; print(dust_engine.__file__)", cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(home)
    errors = json.loads(output(dustlab, "run", "linear", "--json", cwd=tmp_path))["error"]
    assert errors["analysis"] < errors["free_run"]

    command = [dustlab, "serve", "linear", "--port=0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as server:
        try:
            dashboard = visit(re.search(r"http://\S+", server.stdout.readline())[0])
            dashboard.until_tick(5)
            assert dashboard.sentence.inner_text()
            dashboard.page.close()
        finally:
            server.kill()
