import os
import subprocess
import sys
import zipfile

from support.project import CHECKOUT


def test_the_wheel_carries_every_suite_and_nothing_beside_the_package(project, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert sum(each.file_size for each in wheel.infolist() if "/fixtures/" in each.filename) < 6e6
    assert {path.name.partition("-")[0] for path in (tmp_path / "site").iterdir()} == {"pytest_mmeval"}

    project.write("conftest.py", "import pytest_mmeval\ndef pytest_report_header(): return pytest_mmeval.__file__")
    suites = sorted(path.parent.name for path in CHECKOUT.glob("suites/*/test_*.py"))
    path = os.pathsep.join([str(tmp_path / "site"), project.env.get("PYTHONPATH", "")]).rstrip(os.pathsep)
    process = project.start(
        f"--suite={','.join(suites)}", "--model=oracle", "-v", "--strict-samples", env={"PYTHONPATH": path}
    )
    out = process.communicate()[0]

    assert process.returncode == 0, out
    assert str(tmp_path / "site") in out
    assert all(f"\nsuites/{name}/test_{name}.py::test_{name}[" in out for name in suites), out
