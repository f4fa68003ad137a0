import re
import shutil
import subprocess
import sys

from support import quiz


def test_a_remote_worker_needs_no_shared_run_folder(project, serve, tmp_path):
    quiz.add(project, 20)
    far = shutil.copytree(project.path, tmp_path / "far")
    server = serve(lambda request: "yes")
    first = project.pytest(f"--model={server.spec}", "-m", "odd")
    listen = [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"]
    with subprocess.Popen(listen, cwd=far, env=project.env, stdout=subprocess.PIPE, text=True) as worker:
        try:
            port = re.search(r"(\d+)\)", worker.stdout.readline())[1]
            run = project.pytest(
                f"--model={server.spec}",
                f"--reuse={first.folder.name}",
                "-d",
                f"--tx=socket=127.0.0.1:{port}//chdir={far}",
                "--gate=quiz.accuracy>=1",
            )
        finally:
            worker.kill()

    assert run.code == 0, run.out
    assert run.code == 0, run
    assert run.verdicts == [True]
    assert len(run.records) == 20
    assert len(server.requests) == 20
    assert len((run.folder / "journal.jsonl").read_text().splitlines()) == 20
    assert not list(far.rglob("run.json"))
