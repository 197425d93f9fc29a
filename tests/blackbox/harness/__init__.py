"""What the black-box tests stand on; docs/dev/testing.md is the manual. It does not need pytest."""

from .drivers import (
    POSE_AS_AMD,
    POSE_AS_INTEL_GPU,
    POSE_AS_NVIDIA,
    POSE_AS_OPENCL_1_2,
    POSE_AS_POCL,
)
from .locations import (
    BUILD,
    CLKILN,
    LAYER,
    PROBE,
    REPOSITORY,
    SUPPORT,
    Missing,
    require_program,
    require_two_cores,
)
from .processes import Gate, wait_until
from .runs import Run
from .sandbox import Sandbox, kernel

__all__ = [
    "BUILD",
    "CLKILN",
    "LAYER",
    "POSE_AS_AMD",
    "POSE_AS_INTEL_GPU",
    "POSE_AS_NVIDIA",
    "POSE_AS_OPENCL_1_2",
    "POSE_AS_POCL",
    "PROBE",
    "REPOSITORY",
    "SUPPORT",
    "Gate",
    "Missing",
    "Run",
    "Sandbox",
    "kernel",
    "require_program",
    "require_two_cores",
    "wait_until",
]
