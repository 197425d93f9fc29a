import fcntl
import subprocess

import pytest
from harness import REPOSITORY
from wine import PREFIX, Machine


@pytest.fixture(scope="session", autouse=True)
def wine_has_started():
    subprocess.run([REPOSITORY / "scripts/wine", "cmd", "/c", "exit"], check=True)


@pytest.fixture
def box(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    machine.close()


@pytest.fixture
def registry_alone():
    """For a test whose driver has registry values in its key: all machines share one registry."""
    with (PREFIX / "registry.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
