"""A cached binary is code, so nobody else may have been able to write it."""

import os

import pytest
from harness import POSE_AS_POCL, require_program
from harness.faults import NOBODY, application, as_another_user, files_below, require_root

OWN_FOLDER = f"user-{os.geteuid()}"


def volume(box, mode=0o777):
    box.cache.mkdir(parents=True)
    box.cache.chmod(mode)


@pytest.mark.quick
def test_cache_is_private_whatever_the_umask(box):
    box.probe(umask=0, env={**POSE_AS_POCL, "CLKILN_RECORD": "true"})
    assert box.entries()
    for path in [box.cache, *box.cache.rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0, path


@pytest.mark.quick
@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777], ids=oct)
@pytest.mark.parametrize("folder", ["v1", OWN_FOLDER, f"{OWN_FOLDER}/v1"])
def test_cache_that_others_can_write_is_neither_read_nor_written(box, folder, mode):
    if folder != "v1":
        volume(box)
    application(box)
    (box.cache / folder).chmod(mode)
    before = files_below(box.cache)
    run = application(box, "programs=2", "build=kernel.cl", env={"CLKILN_LOG": "stderr"})
    assert (run.compiles, run.loads) == (2, 0)
    assert "other users can write" in run.stderr
    assert files_below(box.cache) == before


@pytest.mark.quick
def test_entry_that_others_can_write_is_not_loaded(box):
    application(box)
    box.entries()[0].chmod(0o666)
    assert [application(box).loads for _ in range(2)] == [0, 1]


@pytest.mark.quick
def test_task_that_others_can_write_is_not_done(box):
    application(box, env={**POSE_AS_POCL, "CLKILN_HELPER": require_program("true")})
    [task] = box.cache.glob("v1/pending/*.capture")
    task.chmod(0o666)
    assert box.clkiln("flush", env=POSE_AS_POCL, status=1).helper_compiles == 0
    assert not task.exists()


@pytest.mark.parametrize("what", [".", "v1", "v1/*/*.entry"])
def test_what_another_user_owns_is_not_loaded(box, what):
    require_root()
    application(box)
    os.chown(box.cache if what == "." else next(box.cache.glob(what)), NOBODY, NOBODY)
    assert application(box).loads == 0


def test_cache_that_only_root_can_write_serves_other_users(box):
    under = as_another_user(box)
    application(box)
    before = files_below(box.cache)
    run = application(box, "programs=2", "build=kernel.cl", under=under)
    assert (run.loads, run.compiles, run.stderr) == (1, 1, "")
    assert files_below(box.cache) == before


def test_set_uid_process_ignores_the_environment(box):
    require_root()
    # A real user that differs from the effective one is what a set-uid file leads to.
    set_uid = [require_program("setpriv"), f"--ruid={NOBODY}"]
    places = {name: box.root / name for name in ["CLKILN_DIR", "CLKILN_LOG", "CLKILN_DUMP"]}
    settings = box.write("config.toml", f'log = "{box.root}/CLKILN_LOG"\n')
    env = {**places, "CLKILN_CONFIG": settings, "CLKILN_SYSTEM_CONFIG": settings}
    env["CLKILN_BUILD_OPTIONS"] = "-DFOREIGN"

    run = application(box, under=set_uid, env=env)
    assert run.compiles == 1  # The counter saw it, so the layers were loaded.
    assert run.reports == box.probe(cached=False).reports
    assert not any(path.exists() for path in [*places.values(), box.cache])
    application(box, env=env)
    assert all(path.exists() for path in places.values())


@pytest.mark.quick
@pytest.mark.usefixtures("each_way_to_capture")
@pytest.mark.parametrize("mode", [0o777, 0o775, 0o2775, 0o1777], ids=oct)
def test_shared_volume_gets_a_private_cache_inside_it(box, mode):
    volume(box, mode)
    runs = [box.probe(umask=0) for _ in range(2)]
    assert [(run.compiles, run.stderr) for run in runs] == [(1, ""), (0, "")]
    assert (box.stats()["hits"], os.listdir(box.cache)) == (1, [OWN_FOLDER])
    assert all(path.stat().st_mode & 0o077 == 0 for path in box.cache.rglob("*"))


def test_users_of_one_volume_each_load_only_their_own_entries(box):
    volume(box)
    users = [[], as_another_user(box)]
    assert [application(box, under=user).loads for user in users * 2] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["mkdir", "-m700"], "other users can write"),
        (["touch"], "is not a folder"),
        (["ln", "-s", "../victim"], "is a symbolic link"),
        (["ln", "-s", OWN_FOLDER], "is a symbolic link"),
    ],
    ids=["folder", "file", "symlink", "loop"],
)
@pytest.mark.parametrize("mode", [0o777, 0o1777], ids=oct)
def test_what_another_put_in_a_volume_is_not_used(box, mode, command, words):
    volume(box, mode)
    victim = box.cache.parent / "victim"
    victim.mkdir(0o700)
    box.run(*as_another_user(box), *command, box.cache / OWN_FOLDER, cached=False)
    [line] = box.probe().stderr.splitlines()
    assert words in line
    assert "have its owner remove it" in line
    assert (os.listdir(victim), list(box.cache.rglob("v1"))) == ([], [])


@pytest.mark.quick
@pytest.mark.parametrize("name", ["new.journal", "shards.usage"])
def test_nothing_is_written_through_a_symlink_in_the_cache(box, name):
    (box.cache / "v1").mkdir(parents=True)
    (box.cache / "v1" / name).symlink_to(box.write("precious", "text"))
    application(box)
    assert (box.work / "precious").read_text() == "text"
