import subprocess
import sys

import pytest

from tests.clips import moving_square, write_clip
from tests.servers import cli, free_port


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run missing.mp4", "missing.mp4: no such file"),
        ("run corrupt.mp4", "corrupt.mp4: not a readable video"),
        ("run rtps://admin:hunter2@127.0.0.1/live", "unknown scheme"),
        ("run good.mp4 --config bad.yaml", "detecter: unknown key"),
        (f"run good.mp4 --redis redis://:hunter2@127.0.0.1:{free_port()}", "Redis at 127.0.0.1"),
        ("run good.mp4 --model nope.safetensors", "nope.safetensors: no such model"),
        ("run good.mp4 --detector nope.pt", "nope.pt: no such detector"),
        ("run good.mp4 good.mp4", "both called 'good'"),
        ("run ../up=good.mp4", "no such file"),
        ("run good.mp4 --start other=5m", "expected NAME=TIME"),
        ("run good.mp4 --start good=soon", "start of good"),
        ("run good.mp4 --report", "need --out"),
        ("run good.mp4 --out bad.yaml", "bad.yaml"),
        ("run", "no cameras"),
        ("people rtsp://admin:hunter2@127.0.0.1/live", "unexpected extra argument"),
        ("people --since yesterdayish", "since yesterdayish"),
        ("search", "nothing to look for"),
        ("search corrupt.mp4", "expected a readable"),
        ("search --person 7", "no person 7"),
        ("track missing.txt --fps 25 --out out.txt", "missing.txt"),
        ("embed . --out out.npz", "holds no pictures"),
        ("eval .", "expected a folder for each person"),
        ("train bad.yaml", "bad.yaml"),
    ],
)
def test_one_clear_line_and_status_2(tmp_path, arguments, cause):
    write_clip(tmp_path / "good.mp4", moving_square(2))
    (tmp_path / "corrupt.mp4").write_bytes(b"nonsense" * 100)
    (tmp_path / "bad.yaml").write_text("detecter: yolo26n.pt\n")
    result = cli(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]
    assert cause in line
    assert "hunter2" not in line


def test_help_loads_no_heavy_library():
    code = "import sys, streamreid.cli.app; print({'numpy', 'pydantic', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
