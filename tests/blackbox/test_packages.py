"""The Debian package and the tarball hold a whole, working clkiln."""

import re
import subprocess

import pytest
from harness import BUILD, require_program

FILES = [
    "share/man/man1/clkiln.1",
    "share/bash-completion/completions/clkiln",
    "share/zsh/vendor-completions/_clkiln",
    "share/doc/clkiln/copyright",
    "share/doc/clkiln/docs/command.md",
]


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def pack(tmp_path):
    def make(generator, pattern):
        config = BUILD / "CPackConfig.cmake"
        output_of(require_program("cpack"), "--config", config, "-G", generator, "-B", tmp_path)
        (package,) = tmp_path.glob(pattern)
        return package

    return make


def check_installation(box, prefix):
    assert [name for name in FILES if not (prefix / name).is_file()] == []
    box.command = prefix / "bin/clkiln"
    for via, compiles in [("layer", 1), ("shim", 0)]:
        assert box.probe(flags=["--wait", "--via", via]).compiles == compiles
    box.clkiln("doctor")


def test_the_debian_package_works_and_names_what_it_needs(box, pack):
    package = pack("DEB", "*.deb")
    output_of("dpkg-deb", "--extract", package, box.root / "root")
    check_installation(box, box.root / "root/usr")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    names = set(re.findall(r"(?:^|[,|] )([\w+.-]+)", depends))
    assert {"libc6", "libopencl1"} <= names
    assert names <= {"libc6", "libopencl1", "ocl-icd-libopencl1", "libstdc++6", "libgcc-s1"}
    assert "libcurl4" in output_of("dpkg-deb", "--field", package, "Recommends")


def test_the_tarball_works_wherever_it_is_unpacked(box, pack):
    prefix = box.root / "my tools"
    prefix.mkdir()
    output_of("tar", "-xf", pack("TGZ", "*.tar.gz"), "-C", prefix, "--strip-components=1")
    check_installation(box, prefix)
