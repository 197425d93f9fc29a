"""What PoCL compiles at a launch: in the entry, or added later in its supplement."""

import shutil
import sys

import pytest
from harness import BUILD, POSE_AS_POCL, PROBE, REPOSITORY, kernel, wait_until
from harness.faults import start_application
from harness.fleet import ENTRY, Fleet, parcels, patient

pytestmark = pytest.mark.drivers("pocl")
both_versions = pytest.mark.drivers("pocl", "pocl7")


def launches(*sizes):
    return [step for size in sizes for step in (f"local-size={size}", "build=kernel.cl")]


def shapes(machine, *steps, **how):
    """The launch code that a hit brings to an empty driver cache, by its work-group sizes."""
    machine.empty_driver_cache()
    hit = machine.probe("launch=0", *steps, "build=kernel.cl", **how)
    assert (hit.compiles, hit.helper_compiles) == (0, 0)
    return sorted(int(so.parent.name.split("-")[0]) for so in machine.driver_cache.rglob("*.so"))


def supplements(machine):
    return list(machine.cache.glob("v1/??/*.supplement"))


@both_versions
def test_entry_has_the_launches_that_were_made_and_gains_later_ones(box):
    cold = box.probe(*launches(8))
    assert (cold.compiles, cold.exports, cold.helper_compiles) == (1, 0, 1)
    assert shapes(box) == [8]  # And no generic code, whose size is 0.
    [entry] = box.entries()
    first_bytes = entry.read_bytes()

    assert box.probe(*launches(4)).results == cold.results
    assert shapes(box) == [4, 8]
    assert entry.read_bytes() == first_bytes

    laid = {so: so.stat().st_mtime_ns for so in box.driver_cache.rglob("*.so")}
    again = box.probe(*launches(4, 8), env={"CLKILN_HELPER": "/bin/true"}, flags=["--no-wait"])
    assert again.results == cold.results * 2
    assert {so: so.stat().st_mtime_ns for so in box.driver_cache.rglob("*.so")} == laid
    assert (box.stats()["pending"], box.stats()["errors"]) == (0, 0)


@both_versions
def test_warmed_entry_has_no_generic_code_and_gives_a_binary_that_runs_without_clkiln(box):
    box.clkiln("warm", "--options=-DA", "kernel.cl")
    assert shapes(box, "options=-DA") == []
    box.probe("options=-DA", "launch=0", "save-binary=saved", "build=kernel.cl")
    box.empty_driver_cache()
    alone = box.run(BUILD / "bench/bench-build", "binary", "saved", "-DA", cached=False)
    assert (alone.compiles, alone.loads) == (0, 1)
    assert box.probe("options=-DA", *launches(2)).results == [42]
    assert shapes(box, "options=-DA") == [2]


@pytest.mark.parametrize("end", ["_exit", "SIGTERM"])
def test_launches_of_a_process_that_does_not_exit_are_added(box, end):
    box.probe(*launches(8))
    gate = box.gate()
    run = start_application(box, *launches(4), f"gate={gate}", "_exit")
    gate.wait()
    if end == "SIGTERM":
        run.process.terminate()
    else:
        gate.open()
    run.finish(status=None)
    box.wait_for_helpers()
    assert shapes(box) == [4, 8]
    box.probe(*launches(2), "_exit")
    assert shapes(box) == [2, 4, 8]


@both_versions
def test_kernel_that_prints_gains_launch_code(box):
    box.write("kernel.cl", 'kernel void answer(global uint* out) { if (out[0] == 1) printf("!"); }')
    for sizes in [(8,), (4,)]:
        box.probe(*launches(*sizes))
    box.probe(*launches(2), "_exit")
    assert (shapes(box), box.stats()["errors"]) == ([2, 4, 8], 0)


def test_launches_after_an_early_capture_are_added_at_the_exit(box):
    gate = box.gate()
    steps = ["launch=0", "build=kernel.cl", f"gate={gate}", "launch=1", *launches(8)]
    cold = box.start(PROBE, *steps, env={"CLKILN_CAPTURE_DELAY": "0s"})
    wait_until(box.entries, "the capture")
    gate.open()
    cold.finish()
    assert shapes(box) == [8]


@both_versions
def test_launches_from_two_folders_of_one_key_are_all_kept(box):
    box.write("kernel.cl", kernel("N", '#include "n.h"\n'))
    for folder in "ab":
        box.write(f"{folder}/n.h", "#define N 7\n")
    box.probe("options=-Ia", *launches(2), "options=-Ib", *launches(4))
    assert len(box.entries()) == 1
    assert shapes(box, "options=-Ia") == [2, 4]


@pytest.mark.parametrize("is_warm", [False, True], ids=["cold", "warm"])
def test_launches_of_ranks_with_a_driver_cache_each_are_all_kept(box, is_warm):
    if is_warm:
        box.probe("launch=0", "build=kernel.cl")
    rank = 'POCL_CACHE_DIR=$PWD/rank$size "$0" local-size=$size build=kernel.cl await=end &'
    both_have_launched = 'until [ "$(find rank? -name answer.so | wc -l)" = 2 ]; do sleep 0.1; done'
    script = f"for size in 2 4; do {rank} done; {both_have_launched}; touch end; wait"
    box.run("sh", "-c", script, PROBE)
    assert shapes(box) == [2, 4]


@pytest.mark.parametrize("driver_cache", ["shared", "own"])
def test_a_run_is_stored_when_it_ends_though_another_has_built_the_same(box, driver_cache):
    first_gate, second_gate = box.gate(), box.gate()
    slow = {"CLKILN_CAPTURE_DELAY": "1h"}
    first = box.start(PROBE, *launches(2), f"gate={first_gate}", env=slow)
    first_gate.wait()
    apart = {"POCL_CACHE_DIR": box.root / "apart"} if driver_cache == "own" else {}
    steps = ["launch=0", "build=kernel.cl", f"gate={second_gate}", "launch=1", *launches(4)]
    second = box.start(PROBE, *steps, env=slow | apart)
    second_gate.wait()
    first_gate.open()
    first.finish()
    assert (len(box.entries()), box.stats()["pending"]) == (1, 0)
    second_gate.open()
    second.finish()
    assert shapes(box) == [2, 4]


def test_a_run_whose_capture_was_replaced_uploads_the_entry_before_it_ends(box):
    (box.root / "shared").mkdir()
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    host = fleet.writer(CLKILN_CAPTURE_DELAY="1h")
    gates = host.gate(), host.gate()
    first = host.start(PROBE, "launch=0", "build=kernel.cl", f"gate={gates[0]}")
    gates[0].wait()
    alone = {"CLKILN_REMOTE": None}
    second = host.start(PROBE, "launch=0", "build=kernel.cl", f"gate={gates[1]}", env=alone)
    gates[1].wait()
    gates[0].open()
    first.finish()
    assert shapes(fleet.reader()) == []
    gates[1].open()
    second.finish()


@pytest.mark.drivers("fake")
def test_runs_that_build_one_key_at_once_each_keep_a_task(box):
    box.env.update(POSE_AS_POCL, CLKILN_CAPTURE_DELAY="1h", FAKECL_ON_COMPILE=300)
    gates = [box.gate() for _ in range(6)]
    runs = [box.start(PROBE, "build=kernel.cl", f"gate={gate}") for gate in gates]
    for gate in gates:
        gate.wait()
    assert box.stats()["pending"] == len(runs)
    for gate, run in zip(gates, runs, strict=True):
        gate.open()
        run.finish()
        assert len(box.entries()) == 1


def test_launch_code_outlives_the_applications_include_folder(box):
    box.write("kernel.cl", kernel("VALUE", "#include <a.h>"))
    header = box.write("inc/a.h", "#define VALUE 7\n")
    options = f"options=-I {header.parent}"
    gate = box.gate()
    cold = box.start(PROBE, options, *launches(8), f"gate={gate}")
    gate.wait()
    shutil.rmtree(header.parent)
    gate.open()
    cold.finish()
    box.write(header, "#define VALUE 7\n")
    assert shapes(box, options) == [8]
    assert box.probe(options, *launches(8)).results == [7]


def test_added_code_travels_through_a_remote_and_a_bundle_under_its_own_signature(box):
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    fleet.writer().probe(*launches(8))
    [parcel] = parcels(box.root / "shared", ENTRY)
    signed_bytes = parcel.read_bytes()

    box.clkiln("keygen", "second.key")
    both = box.write("both.pub", "".join(key.read_text() for key in box.work.glob("*.key.pub")))
    second = fleet.reader(CLKILN_SIGNING_KEY=box.work / "second.key")
    assert second.probe(*launches(4)).compiles == 0
    assert parcel.read_bytes() == signed_bytes

    passer = fleet.reader(CLKILN_TRUSTED_KEYS=both)
    assert shapes(passer) == [4, 8]
    assert shapes(fleet.reader()) == [8]

    assert passer.clkiln("export", "--json", box.work / "bundle").json()["entries"] == 1
    importer = fleet.reader(CLKILN_REMOTE="", CLKILN_TRUSTED_KEYS=both)
    importer.clkiln("import", box.work / "bundle")
    assert shapes(importer) == [4, 8]

    elsewhere = patient(f"file://{box.root}/elsewhere")
    pushed = second.clkiln("push", "--json", f"--remote={elsewhere}").json()
    assert pushed["remotes"][0]["uploaded"] == 1
    assert shapes(fleet.reader(CLKILN_REMOTE=elsewhere, CLKILN_TRUSTED_KEYS=both)) == [4, 8]

    for place in ([box.root / "shared"], []):
        passer.clkiln("prune", "--signed-by", box.work / "second.key.pub", *place)
    assert shapes(passer) == shapes(fleet.reader(CLKILN_TRUSTED_KEYS=both)) == [8]


def test_a_trusted_host_does_not_pass_on_the_code_of_a_stranger(box):
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    fleet.writer().probe(*launches(8))
    box.clkiln("keygen", "stranger.key")
    both = box.write("both.pub", "".join(key.read_text() for key in box.work.glob("*.key.pub")))
    fleet.reader(CLKILN_SIGNING_KEY=box.work / "stranger.key").probe(*launches(4))
    middle = fleet.writer(CLKILN_TRUSTED_KEYS=both)
    middle.probe(*launches(2))
    assert shapes(fleet.reader(CLKILN_TRUSTED_KEYS=both)) == [2, 4, 8]
    assert shapes(fleet.reader()) == [8]

    middle.clkiln("export", box.work / "bundle")
    importer = fleet.reader(CLKILN_REMOTE="")
    refusal = importer.clkiln("import", box.work / "bundle", status=1)
    assert "it holds code that was signed by" in refusal.stderr
    assert shapes(importer) == [8]


def test_a_task_that_is_done_again_uploads_what_an_ended_worker_stored(box):
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    writer = fleet.writer()
    for size, expected in ((8, [8]), (4, [4, 8])):
        writer.probe(*launches(size), flags=["--no-wait"], env={"CLKILN_HELPER": "/bin/true"})
        [task] = writer.cache.glob("v1/pending/*")
        unfinished = task.read_bytes()
        writer.clkiln("flush")
        shutil.rmtree(box.root / "shared")
        task.write_bytes(unfinished)
        task.chmod(0o600)
        writer.clkiln("flush")
        assert shapes(fleet.reader()) == expected


def test_damage_costs_only_the_added_code_and_recache_drops_it(box):
    box.probe("launch=0", "build=kernel.cl")
    box.probe(*launches(4), flags=["--no-wait"], env={"CLKILN_HELPER": "/bin/true"})
    [library] = box.driver_cache.rglob("*.so")
    library.write_bytes(library.read_bytes()[:1000])
    box.clkiln("flush")
    assert shapes(box) == [4]  # It has been compiled again.
    assert box.probe(*launches(4)).results == [42]

    [supplement] = supplements(box)
    whole = supplement.read_bytes()
    supplement.write_bytes(whole[:-1])
    assert shapes(box) == []
    assert "Removed supplement" in box.clkiln("verify").stdout

    supplement.write_bytes(whole)
    supplement.chmod(0o600)
    assert shapes(box) == [4]
    box.probe("launch=0", "build=kernel.cl", env={"CLKILN_MODE": "recache"})
    assert shapes(box) == []


def test_librarys_second_context_loads_a_binary_and_its_launch_code_is_kept(box):
    [library] = BUILD.glob("lib*/libclkiln.so")
    script = REPOSITORY / "tests/blackbox/apps/two_contexts.py"

    def run():
        return box.run(sys.executable, "-B", script, library, cached=False)

    cold = run()
    assert (cold.compiles, cold.helper_compiles) == (1, 0)
    assert cold.stdout == "(0, [42, 42, 42, 42])\n" * 2
    [supplement] = supplements(box)
    stored = supplement.read_bytes()
    box.empty_driver_cache()
    assert (run().compiles, box.stats()["pending"], supplement.read_bytes()) == (0, 0, stored)


@both_versions
def test_hit_does_without_launch_code_where_there_is_no_room_for_it(box):
    expected = box.probe(*launches(1, 2, 4, 8, 16)).results[0]
    box.empty_driver_cache()
    alone = box.probe(*launches(1), cached=False)
    needed = sum(-(-path.stat().st_size // 4096) for path in box.driver_cache.rglob("*"))
    # The smallest volume on which the application is sure to work with no cache.
    mount = f'mount -t tmpfs -o size={needed * 8}k tmpfs "$POCL_CACHE_DIR"'
    script = f'{mount} && "$@" && find "$POCL_CACHE_DIR" -name "*.so" >&2'
    hit = box.run("unshare", "-rm", "sh", "-c", script, "sh", PROBE, *launches(1))
    assert (hit.results, alone.results, hit.compiles) == ([expected], [expected], 0)
    assert len(hit.stderr.splitlines()) == 1


def test_hit_replaces_launch_code_that_a_crash_has_left_unwritten(box):
    results = box.probe(*launches(8)).results
    assert shapes(box) == [8]
    [library] = box.driver_cache.rglob("*.so")
    library.write_bytes(bytes(library.stat().st_size))
    assert box.probe(*launches(8)).results == results


def test_launch_code_in_a_relative_driver_cache_is_not_compiled_again(box):
    box.env["POCL_CACHE_DIR"] = "relative"
    box.probe(*launches(8))
    gained = box.probe(*launches(4))
    assert [call.name for call in gained.calls] == ["load"]
    assert len(supplements(box)) == 1


def on_a_small_volume(box, preparation, *command, **how):
    """The driver's cache is a volume of its own, with what it has now."""
    script = (
        'rm -rf kept && cp -a "$POCL_CACHE_DIR" kept && '
        'mount -t tmpfs -o size=4m tmpfs "$POCL_CACHE_DIR" && '
        f'cp -a kept/. "$POCL_CACHE_DIR" && {preparation} && exec "$@"'
    )
    return box.run("unshare", "-rm", "sh", "-c", script, "sh", *command, **how)


@both_versions
def test_damaged_launch_code_is_not_run_where_there_is_no_room_to_replace_it(box):
    results = box.probe(*launches(8)).results
    assert shapes(box) == [8]
    [library] = box.driver_cache.rglob("*.so")
    library.write_bytes(b"")
    assert on_a_small_volume(box, "true", PROBE, *launches(8)).results == results


@both_versions
@pytest.mark.parametrize("own_cache", ["0", "1"])
def test_hit_whose_bitcode_has_no_room_ends_as_with_no_cache(box, own_cache):
    box.env["POCL_KERNEL_CACHE"] = own_cache
    box.probe(*launches(8))
    box.empty_driver_cache()
    fill = '! cat /dev/zero > "$POCL_CACHE_DIR/fill"'
    hit, alone = (
        on_a_small_volume(box, fill, PROBE, *launches(8), cached=cached, status=None)
        for cached in [True, False]
    )
    assert (hit.status, hit.stdout) == (alone.status, alone.stdout)
    assert box.stats()["hits"] == 0


@both_versions
def test_library_that_another_process_leaves_in_the_folder_is_compiled_again(box):
    box.write("other.cl", kernel("666"))
    box.probe("local-size=4", "build=other.cl", cached=False)
    [foreign] = [library.read_bytes() for library in box.driver_cache.rglob("*.so")]
    [shape] = [library.parent.name for library in box.driver_cache.rglob("*.so")]
    results = box.probe(*launches(8)).results
    box.empty_driver_cache()
    gate = box.gate()
    hit = box.start(PROBE, *launches(8), f"gate={gate.path}")
    gate.wait()
    [own] = box.driver_cache.rglob("*.so")
    (own.parent.parent / shape).mkdir()
    (own.parent.parent / "new").write_bytes(foreign)
    (own.parent.parent / "new").rename(own.parent.parent / shape / own.name)
    gate.open()
    hit.finish()
    assert shapes(box) == [4, 8]
    assert box.probe(*launches(4)).results == results


def test_launch_code_of_a_revoked_key_is_left_behind_in_the_driver_s_cache(box):
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    results = fleet.writer().probe(*launches(8)).results
    box.clkiln("keygen", "second.key")
    both = box.write("both.pub", "".join(key.read_text() for key in box.work.glob("*.key.pub")))
    fleet.reader(CLKILN_SIGNING_KEY=box.work / "second.key").probe(*launches(4))
    reader = fleet.reader(CLKILN_TRUSTED_KEYS=both)
    assert shapes(reader) == [4, 8]
    [theirs] = reader.driver_cache.rglob("4-*/*.so")
    theirs.write_bytes(b"So that a launch would show its use.")
    reader.clkiln("prune", "--signed-by", box.work / "second.key.pub")
    run = reader.probe(*launches(4), env={"CLKILN_REMOTE": ""})
    assert (run.results, run.compiles) == (results, 0)
