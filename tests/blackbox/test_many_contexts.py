"""Contexts come and go. The figures for many more of them are the benchmark's."""

from harness.faults import application


def test_memory_stays_flat_over_thousands_of_contexts(box):
    rounds = [
        "contexts=200",
        "build=kernel.cl",
        "usage",
        "contexts=3000",
        "build=kernel.cl",
        "usage",
    ]
    before, after = application(box, "print=0", *rounds).reports
    # Less than the driver's smallest object for each, so no context can have been kept.
    assert after["resident_bytes"] - before["resident_bytes"] < 3000 * 48
    assert after["descriptors"] == before["descriptors"]
