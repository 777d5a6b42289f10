"""The embedded store, beyond the contract."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import pytest

from streamreid.store import open_store

ROOT = Path(__file__).parents[2]
OLD_LIBRARY = ROOT / ".tools" / "old-sqlite" / "lib" / "libsqlite3.so.0"
ON_OLD_SQLITE = """
import os, sys
sys.setdlopenflags(os.RTLD_LAZY)  # Python may have been built against a newer one
import sqlite3, pytest
assert sqlite3.sqlite_version.startswith("3.34.")
sys.exit(pytest.main(["tests/store/test_contract.py", "-qksqlite", "--basetemp", sys.argv[1]]))
"""


@pytest.mark.skipif(not OLD_LIBRARY.exists(), reason="scripts/test fetches it, given micromamba")
def test_contract_holds_on_the_sqlite_of_debian_11_and_rhel_9(tmp_path):
    environment = os.environ | {"LD_PRELOAD": str(OLD_LIBRARY)}
    command = [sys.executable, "-c", ON_OLD_SQLITE, tmp_path / "inner"]
    subprocess.run(command, env=environment, cwd=ROOT, check=True)


def create(folder, barrier, rounds):
    for number in range(rounds):
        barrier.wait(60)
        store = open_store(folder / str(number))
        store.append([b"entry"], essential=True)
        store.close()


def test_four_processes_create_one_file_at_once(tmp_path):
    context = multiprocessing.get_context("fork")
    arguments = tmp_path, context.Barrier(4), 40
    processes = [context.Process(target=create, args=arguments) for _ in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [open_store(tmp_path / str(number)).backlog() for number in range(40)] == [4] * 40
