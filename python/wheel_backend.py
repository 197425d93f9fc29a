"""The build backend (PEP 517): builds with CMake, and packs the command, the layer and the module.

It needs nothing from a package index, so `pip install` works on a machine with no network.

    CLKILN_BUILD=FOLDER     takes this build of CMake's instead of making a new one
    CLKILN_WHEEL_PLATFORM   the wheel's platform tag, if it is not only for this system
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = re.findall(r"project\(clkiln VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"clkiln-{VERSION}"
SOURCES = (
    "CHANGELOG.md CMakeLists.txt LICENSE README.md pyproject.toml cmake docs include python src"
)
ADVICE = "On Debian and Ubuntu, scripts/setup build installs all that the build needs."


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    platform = re.sub("[-.]", "_", sysconfig.get_platform())
    tag = "py3-none-" + os.environ.get("CLKILN_WHEEL_PLATFORM", platform)
    with tempfile.TemporaryDirectory() as scratch:
        build = os.environ.get("CLKILN_BUILD") or _configure(Path(scratch, "build"))
        prefix = Path(scratch, "prefix")
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
        _cmake("--build", build, "--target", "clkiln_product", "--parallel", jobs)
        _cmake("--install", build, "--prefix", prefix, "--strip")
        wheel = Path(wheel_directory, f"{NAME}-{tag}.whl")
        _write_wheel(wheel, _contents(prefix, tag))
    return wheel.name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    """Without it, pip would compile all to learn the name and the version."""
    folder = Path(metadata_directory, f"{NAME}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_bytes(_metadata())
    return folder.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for name in SOURCES.split():
            archive.add(ROOT / name, f"{NAME}/{name}", filter=_unless_compiled)
        metadata = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        metadata.size = len(_metadata())
        archive.addfile(metadata, io.BytesIO(_metadata()))
    return f"{NAME}.tar.gz"


def _unless_compiled(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith("__pycache__") else member


def _cmake(*arguments: object) -> None:
    if shutil.which("cmake") is None:
        sys.exit(f"clkiln is built with CMake, which was not found. Install cmake. {ADVICE}")
    if subprocess.run(["cmake", *map(str, arguments)], check=False).returncode != 0:
        sys.exit(f"clkiln could not be built; CMake says why above. {ADVICE}")


def _configure(build: Path) -> Path:
    generator = ["-G", "Ninja"] if shutil.which("ninja") else []
    _cmake(*generator, "-S", ROOT, "-B", build, "-DBUILD_TESTING=OFF", "-DCMAKE_INSTALL_LIBDIR=lib")
    return build


def _metadata() -> bytes:
    fields = f"""Metadata-Version: 2.1
Name: clkiln
Version: {VERSION}
Summary: A compile cache for OpenCL and NVRTC
License: Apache-2.0
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.8
Description-Content-Type: text/markdown

"""
    return fields.encode() + (ROOT / "README.md").read_bytes()


def _contents(prefix: Path, tag: str) -> dict[str, bytes]:
    """pip lays `scripts` and `data` out as they are in `prefix`, so the parts find each other.
    The layer goes in `libexec`, since `pip install --target` drops `lib`.
    A wheel holds no symlinks; the shim's become copies."""
    contents = {f"{NAME}.data/scripts/clkiln": (prefix / "bin/clkiln").read_bytes()}

    def add(folder: Path, pattern: str, place: str) -> None:
        for path in sorted(filter(Path.is_file, folder.glob(pattern))):
            contents[f"{place}/{path.relative_to(folder)}"] = path.read_bytes()

    add(ROOT / "python", "clkiln/*.py", "")
    add(ROOT / "python", "clkiln/py.typed", "")
    [shim] = prefix.glob("lib*/**/clkiln/shim")
    add(shim.parent, "**/*", f"{NAME}.data/data/libexec/clkiln")
    add(prefix, "share/man/*/*", f"{NAME}.data/data")
    add(prefix / "share/doc/clkiln", "copyright", f"{NAME}.dist-info/licenses")
    add(prefix / "share/doc/clkiln", "licenses/*", f"{NAME}.dist-info/licenses")
    contents[f"{NAME}.dist-info/METADATA"] = _metadata()
    contents[f"{NAME}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: clkiln\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    return {name.lstrip("/"): content for name, content in contents.items()}


def _write_wheel(path: Path, contents: dict[str, bytes]) -> None:
    record_name = f"{NAME}.dist-info/RECORD"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    for name, content in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        rows.writerow([name, f"sha256={digest}", len(content)])
    rows.writerow([record_name, "", ""])

    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in {**contents, record_name: record.getvalue().encode()}.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)
