"""Settings that our libraries read from the environment, and where our files go."""

import gc
import os
import sys
from pathlib import Path

import platformdirs

# These libraries report usage, or run pip, unless told not to before they are imported.
OPT_OUTS = {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "ULTRALYTICS_SAFE_LOAD": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "NNCF_CI": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
CORES_VARIABLE = "STREAMREID_CORES"
QUIET = {
    "TORCH_CPP_LOG_LEVEL": "ERROR",
    "YOLO_VERBOSE": "false",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
}


def prepare() -> None:
    os.environ.update(OPT_OUTS)
    # Our matrices are small, and idle BLAS threads spin on cores that the networks need.
    for name, value in (QUIET | {"OPENBLAS_NUM_THREADS": "1"}).items():
        os.environ.setdefault(name, value)


def collect_rarely() -> None:
    """For our own processes: they hold many records, and make almost no cycles."""
    gc.set_threshold(50_000)


def give_back_memory() -> None:
    """glibc keeps what a busy moment took, for each thread, unless it is asked."""
    import ctypes

    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def cache_dir() -> Path:
    return Path(os.environ.get("STREAMREID_CACHE") or platformdirs.user_cache_dir("streamreid"))


def default_data_dir() -> Path:
    return Path(os.environ.get("STREAMREID_DATA") or platformdirs.user_data_dir("streamreid"))


def usable_cores() -> int:
    if given := os.environ.get(CORES_VARIABLE, "").strip():
        return max(1, int(given))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
