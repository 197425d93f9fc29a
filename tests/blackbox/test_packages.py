"""The Debian package and the tarball hold a whole, working clkiln."""

import re
import subprocess

import pytest
from harness import BUILD, require_program
from harness.notices import check_notices

pytestmark = pytest.mark.wide

FILES = [
    "share/man/man1/clkiln.1*",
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
        return sorted(tmp_path.glob(pattern), key=lambda path: len(path.name))

    return make


def check_installation(box, prefix):
    assert [name for name in FILES if not any(prefix.glob(name))] == []
    check_notices(prefix / "share/doc/clkiln/copyright")
    box.command = prefix / "bin/clkiln"
    for via, compiles in [("layer", 1), ("shim", 0)]:
        assert box.probe(flags=["--wait", "--via", via]).compiles == compiles
    box.clkiln("doctor")


def test_the_debian_packages_work_and_follow_the_policy(box, pack):
    package, development = pack("DEB", "*.deb")
    output_of("dpkg-deb", "--extract", package, box.root / "root")
    check_installation(box, box.root / "root/usr")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    names = set(re.findall(r"(?:^|[,|] )([\w+.-]+)", depends))
    assert {"libc6", "libopencl1"} <= names
    assert names <= {"libc6", "libopencl1", "ocl-icd-libopencl1", "libstdc++6", "libgcc-s1"}
    assert "libcurl4" in output_of("dpkg-deb", "--field", package, "Recommends")
    assert output_of("dpkg-deb", "--info", package, "shlibs").split()[::5] == ["libclkiln"]

    for_developers = re.compile(r"[^/]+\.(?:h|a|pc|cmake)$|libclkiln\.so\b(?!\.)", re.M)
    assert for_developers.findall(output_of("dpkg-deb", "--contents", package)) == []
    found = for_developers.findall(output_of("dpkg-deb", "--contents", development))
    assert {"clkiln.h", "libclkiln.a", "libclkiln.so", "clkilnConfig.cmake"} <= set(found)
    assert "clkiln (= " in output_of("dpkg-deb", "--field", development, "Depends")

    lintian = [require_program("lintian"), "--fail-on", "none", package, development]
    assert re.findall("^E: .*", output_of(*lintian), re.M) == []


def test_the_tarball_works_wherever_it_is_unpacked(box, pack):
    prefix = box.root / "my tools"
    prefix.mkdir()
    [tarball] = pack("TGZ", "*.tar.gz")
    output_of("tar", "-xf", tarball, "-C", prefix, "--strip-components=1")
    check_installation(box, prefix)
    assert "TERMS AND CONDITIONS" in (prefix / "share/doc/clkiln/licenses/Apache-2.0").read_text()
    assert (prefix / "include/clkiln/clkiln.h").is_file()
