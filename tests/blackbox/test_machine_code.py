"""Machine code and its guards, on the fake driver. test_nvidia.py has the real one."""

import pytest
from harness import POSE_AS_NVIDIA, PROBE, kernel, require_two_cores
from harness.fleet import patient

pytestmark = pytest.mark.quick

STEPS = ("options=-cl-nv-maxrregcount=24", "build=kernel.cl")


@pytest.fixture(autouse=True)
def _nvidia(box):
    box.env.update(POSE_AS_NVIDIA)


def hit(box, steps=STEPS, **env):
    """Checks a warm run against the driver, and says whether the driver had to assemble."""
    expected = box.probe(*steps, cached=False)
    box.empty_driver_cache()
    warm = box.probe(*steps, env=env)
    assert (warm.compiles, warm.reports) == (0, expected.reports)
    return "assembled" if any(box.driver_cache.iterdir()) else "machine code"


def test_a_hit_loads_machine_code_that_was_made_with_the_options(box):
    box.probe(*STEPS)
    assert hit(box) == "machine code"
    assert box.stats()["errors"] == 0


def test_a_linked_program_gets_machine_code(box):
    box.write("other.cl", "int unused(void) { return 1; }\n")
    box.probe("link=kernel.cl,other.cl", flags=["--no-wait"], env={"CLKILN_HELPER": "/bin/true"})
    # What a link leaves in the driver's cache is not relied on.
    left = {path: path.stat().st_mtime_ns for path in box.driver_cache.glob("cuda/*/*")}
    box.clkiln("flush")
    assert left
    assert {path: path.stat().st_mtime_ns for path in left} == left
    assert hit(box, ["link=kernel.cl,other.cl"]) == "machine code"


def test_each_kind_of_card_gets_its_own(box):
    box.env["FAKECL_DEVICES"] = "big:gpu,small:gpu"
    steps = ("devices=all", *STEPS)
    box.probe(*steps)
    assert hit(box, steps) == "machine code"


def test_it_reaches_another_machine_through_a_remote(box):
    (box.root / "shared").mkdir()
    fleet = {"CLKILN_REMOTE": patient(f"file://{box.root}/shared"), "CLKILN_TRUST_REMOTE": "1"}
    box.probe(*STEPS, env=fleet)
    other = box.another_machine()
    other.env.update(POSE_AS_NVIDIA)
    assert hit(other, **fleet) == "machine code"


def test_it_is_taken_from_the_applications_driver_cache_and_leaves_the_entry_as_it_was(box):
    box.probe(*STEPS, flags=["--no-wait"], env={"CLKILN_HELPER": "/bin/true"})
    [entry] = box.entries()
    first_bytes = entry.read_bytes()
    written = max(path.stat().st_mtime_ns for path in box.driver_cache.glob("cuda/*/*"))
    box.clkiln("flush")
    # This driver writes its file at every load, so the helper has used this cache.
    assert max(path.stat().st_mtime_ns for path in box.driver_cache.glob("cuda/*/*")) > written
    assert (hit(box), entry.read_bytes()) == ("machine code", first_bytes)


@pytest.mark.parametrize("own_file", ["kept", "removed"])
def test_code_that_the_drivers_cache_has_for_other_options_is_not_taken(box, own_file):
    box.probe(*STEPS, flags=["--no-wait"], env={"CLKILN_HELPER": "/bin/true"})
    for path in box.driver_cache.glob("cuda/*/*"):
        if b"maxrregcount=24" in (content := path.read_bytes()):
            path.with_name("other").write_bytes(
                content.replace(
                    b"=24\x7fELF-cl-nv-maxrregcount=24", b"=64\x7fELF-cl-nv-maxrregcount=64"
                )
            )
            assert path.with_name("other").read_bytes() != content
            if own_file == "removed":
                path.unlink()
    box.clkiln("flush", status=None)
    assert hit(box) == ("machine code" if own_file == "kept" else "assembled")


def test_the_helper_compiles_no_source_for_it(box):
    cold = box.probe(*STEPS)
    assert (cold.compiles, cold.helper_compiles) == (1, 0)


def test_an_application_that_asks_for_the_binary_gets_the_drivers(box):
    box.probe("save-binary=plain", *STEPS, cached=False)
    box.probe(*STEPS)
    assert hit(box) == "machine code"
    box.probe("save-binary=warm", *STEPS)
    assert (box.work / "warm").read_bytes() == (box.work / "plain").read_bytes()


def test_the_setting_stops_it_from_being_made(box):
    cold = box.probe(*STEPS, env={"CLKILN_MACHINE_CODE": "off"})
    assert not any(call.by_helper for call in cold.calls)
    assert hit(box) == "assembled"


def test_an_entry_without_it_gets_it_after_a_hit(box):
    box.probe(*STEPS, env={"CLKILN_MACHINE_CODE": "off"})
    assert [hit(box), hit(box)] == ["assembled", "machine code"]


def test_a_driver_that_always_refuses_it_is_not_asked_at_every_hit(box):
    def asks():
        run = box.probe(*STEPS)
        box.wait_for_helpers()
        return any(call.by_helper for call in run.calls)

    box.env["FAKECL_ON_LOAD_MACHINE_CODE"] = "fail"
    assert [asks() for _ in range(5)] == [True, True, True, False, False]


def test_the_setting_stops_it_from_being_used(box):
    box.probe(*STEPS)
    assert hit(box, CLKILN_MACHINE_CODE="off") == "assembled"
    assert hit(box) == "machine code"


def test_it_is_made_though_the_application_turned_the_drivers_cache_off(box):
    box.probe(*STEPS, env={"CUDA_CACHE_DISABLE": "1"})
    assert hit(box) == "machine code"


def test_a_refusal_in_the_application_falls_back_to_the_binary(box):
    box.probe(*STEPS)
    assert hit(box, FAKECL_ON_LOAD_MACHINE_CODE="fail") == "assembled"


@pytest.mark.parametrize(
    "fault",
    [
        {"FAKECL_ON_LOAD_MACHINE_CODE": "fail"},
        {"FAKECL_ON_LOAD_MACHINE_CODE": "crash"},
        {"FAKECL_MACHINE_CODE_LIMIT": "128"},
        {"FAKECL_MACHINE_CODE_ADDS": "kernel void extra(global uint* out) {}"},
        {"FAKECL_CACHE_TAG": "a new layout"},
    ],
    ids=["refused", "crashes", "other limits", "other kernels", "unknown cache file"],
)
def test_code_that_fails_the_helpers_check_is_not_stored(box, fault):
    box.probe(*STEPS, env=fault)
    assert hit(box) == "assembled"


def test_a_helper_that_meets_another_driver_version_stores_none(box):
    # No helper starts, so the task waits for `flush`.
    box.probe(*STEPS, flags=["--no-wait"], env={"CLKILN_HELPER": "/bin/true"})
    box.clkiln("flush", env={"FAKECL_DRIVER_VERSION": "999"}, status=None)
    assert hit(box) == "assembled"


def test_an_entry_that_is_cleared_meanwhile_does_not_come_back(box):
    gate = box.gate()
    box.write("kernel.cl", kernel(before=f"#pragma FAKECL_ON_LOAD_MACHINE_CODE=gate:{gate}"))
    cold = box.start(PROBE, *STEPS)
    gate.wait()
    box.clkiln("clear")
    gate.open()
    cold.finish()
    assert box.stats()["entries"] == 0


def test_a_task_that_is_stuck_holds_up_no_other_run(box):
    require_two_cores()
    load = box.gate()
    stuck = box.start(PROBE, *STEPS, env={"FAKECL_ON_LOAD_MACHINE_CODE": f"gate:{load}"})
    load.wait()
    box.write("other.cl", kernel(before="// another"))
    box.probe("build=other.cl")
    assert hit(box, ["build=other.cl"]) == "machine code"
    load.open()
    stuck.finish()
