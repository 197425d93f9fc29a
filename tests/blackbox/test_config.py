"""`clkiln config`, and settings files as people save them."""

import stat

import pytest

pytestmark = pytest.mark.quick

BOM = b"\xef\xbb\xbf"


@pytest.fixture
def file(box):
    path = box.home / ".config/clkiln/config.toml"
    path.parent.mkdir(parents=True)
    box.env["CLKILN_SYSTEM_CONFIG"] = box.root / "etc/config.toml"
    return path


def settings(box, *flags, **how):
    return box.clkiln("config", "--json", *flags, **how).json()


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_each_value_comes_with_its_origin(box, file):
    box.clkiln("config", "--system", "namespace", "site")
    file.write_text('# mine\nmax_size = "1G"\nmode = "off"\n')
    found = settings(box, "--record", env={"CLKILN_MODE": "recache"})
    assert found["namespace"] == {"value": "site", "origin": f"{box.root}/etc/config.toml, line 1"}
    assert found["max_size"] == {"value": "1 GB", "origin": f"{file}, line 2"}
    assert found["mode"] == {"value": "recache", "origin": "CLKILN_MODE"}
    assert found["record"] == {"value": "true", "origin": "--record"}
    assert found["dir"] == {"value": str(box.cache), "origin": "default"}
    assert f"({file}, line 2)" in box.clkiln("config").stdout


@pytest.mark.parametrize(
    ("text", "size"), [("5G", 5 * 10**9), ("5 GiB", 5 << 30), ("500mb", 5 * 10**8)]
)
def test_sizes_are_read_as_people_write_them(box, file, text, size):
    assert box.stats(env={"CLKILN_MAX_SIZE": text})["max_size"] == size
    file.write_bytes(BOM + f'max_size = "{text}"\r\n'.encode())
    assert box.stats()["max_size"] == size


@pytest.mark.parametrize("text", ["1", "true", "ON", '"yes"', "True"])
def test_switches_are_read_as_people_write_them(box, file, text):
    file.write_text(f"record = {text}\n")
    assert settings(box)["record"]["value"] == "true"


def test_no_break_spaces_outside_quotes_are_spaces(box, file):
    file.write_text('dir =\xa0"/a\xa0b"\n\xa0max_size\xa0= 2\xa0G\xa0\n')
    stats = box.stats()
    assert (stats["dir"], stats["max_size"]) == ("/a\xa0b", 2 * 10**9)


def test_a_bad_value_is_named_with_its_place_and_the_rest_still_counts(box, file):
    file.write_text('namespace = "a"\n\nmax_size = "5 gigs"\nmax_szie = 1\n')
    run = box.clkiln("config", "--json", status=1)
    assert f'max_size: "5 gigs" is not a size; write 5G or 500M ({file}, line 3)' in run.stderr
    assert f"did you mean max_size? ({file}, line 4)" in run.stderr
    assert run.json()["namespace"]["value"] == "a"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b'namespace = "new"\n'),
        (BOM, BOM + b'namespace = "new"\n'),
        (b"# top\nrecord = true", b'# top\nrecord = true\nnamespace = "new"\n'),
        (BOM + b"# a\r\n\r\n", BOM + b'# a\r\n\r\nnamespace = "new"\r\n'),
        (
            BOM + b'namespace = "a#b"  # why\r\nrecord = true\r\n',
            BOM + b'namespace = "new"  # why\r\nrecord = true\r\n',
        ),
        (b"# namespace = 1\n  NameSpace=old\n", b'# namespace = 1\n  namespace = "new"\n'),
        (b'namespace = [\n  "a", # 1\n  "b",\n] # 2\n#3\n', b'namespace = "new" # 2\n#3\n'),
        (b'namespace = """\na\n"""\nrecord = 1\n', b'namespace = "new"\nrecord = 1\n'),
        (b'namespace = "a"\nrecord = 1\nnamespace = "b"\n', b'record = 1\nnamespace = "new"\n'),
        (b'namespace = "open\nrecord = 1\n', b'namespace = "new"\nrecord = 1\n'),
        (b"record = 1\n[other]\nx = 1\n", b'record = 1\nnamespace = "new"\n[other]\nx = 1\n'),
    ],
)
def test_setting_one_value_keeps_the_rest_of_the_file(box, file, before, after):
    file.write_bytes(before)
    box.clkiln("config", "namespace", "new")
    assert file.read_bytes() == after


def test_unset_removes_the_value_and_keeps_its_comment(box, file):
    file.write_bytes(b"record = true\r\nmax_size = '1G' # small disk\r\nmode = 'on'\r\n")
    box.clkiln("config", "--unset", "max_size")
    box.clkiln("config", "--unset", "record")
    assert file.read_bytes() == b"# small disk\r\nmode = 'on'\r\n"


@pytest.mark.parametrize("value", ['-DA="b c" -I\\x #1', "é\t\x7f=", ""])
def test_a_value_comes_back_as_it_was_set(box, file, value):
    box.clkiln("config", f"build_options={value}")
    assert settings(box)["build_options"]["value"] == value


def test_a_relative_path_is_saved_whole(box, file):
    box.clkiln("config", "dir", "my cache")
    assert box.clkiln("config", "dir", cwd="/").stdout == f"{box.work}/my cache\n"


def test_a_bad_value_or_a_utf16_file_changes_nothing(box, file):
    file.write_text("record = true\n", encoding="utf-16")
    before = file.read_bytes()
    assert "not a size" in box.clkiln("config", "max_size", "lots", status=2).stderr
    assert "UTF-8" in box.clkiln("config", "max_size", "1G", status=1).stderr
    assert file.read_bytes() == before


def test_a_linked_file_stays_linked_and_keeps_its_permissions(box, file):
    target = box.write("dotfiles/clkiln.toml", "")
    target.chmod(0o640)
    file.symlink_to(target)
    box.clkiln("config", "record", "yes")
    assert (target.read_text(), mode_of(target)) == ("record = true\n", 0o640)
    assert [path.name for path in target.parent.iterdir()] == ["clkiln.toml"]


def test_a_new_system_file_is_for_everyone_to_read(box, file):
    box.clkiln("config", "--system", "max_size", "1G")
    assert (mode_of(box.root / "etc"), mode_of(box.root / "etc/config.toml")) == (0o755, 0o644)


def test_a_password_is_taken_from_input_kept_private_and_never_shown(box, file):
    file.touch(0o644)
    box.clkiln("config", "remote", "-", input="redis://:hunter2@localhost\n")
    assert "hunter2" in file.read_text()
    assert mode_of(file) == 0o600
    for words in [[], ["--json"], ["remote"]]:
        shown = box.clkiln("config", *words).stdout
        assert "localhost" in shown
        assert "hunter2" not in shown


def test_saving_an_overridden_setting_says_so(box, file):
    run = box.clkiln("config", "mode", "off", env={"CLKILN_MODE": "on"})
    assert "CLKILN_MODE overrides it" in run.stderr


def test_changes_at_the_same_time_all_arrive(box, file):
    names = ["namespace", "build_options", "max_size", "lease_timeout", "capture_delay", "record"]
    for run in [box.start(box.command, "config", name, "1", cached=False) for name in names]:
        run.finish()
    assert sorted(line.split()[0] for line in file.read_text().splitlines()) == sorted(names)
