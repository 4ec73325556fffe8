"""Verifies each GPU path against the CPU, also under compute-sanitizer, and prints timings."""

import argparse
import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path

from .steps import Runner, Step

PACK = Path(__file__).resolve().parents[2]
PARTS = ("loader", "reads", "prepare")
SECONDS = 465  # With unpacking, under eight minutes.
EMULATED_SCALE = 0.001


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("run", description=__doc__)
    add = parser.add_argument
    add("--device", default="cuda", help="the GPU (default: cuda)")
    add("--dir", default=PACK, help="a folder on the disk to read from (default: the check's own)")
    add("--only", action="append", choices=("native", *PARTS), help="leave out the other parts")
    add("--emulate", action="store_true", help="try the check itself, on CPU threads")
    return parser.parse_args()


def describe(device: str) -> str:
    if sys.version_info[:2] != (3, 12):
        sys.exit("This check needs Python 3.12; name one in the variable PYTHON.")
    import tokenmill
    from tokenmill import _native

    try:
        name = _native.gpu_info(device).name
    except tokenmill.Error as error:
        sys.exit(f"Nothing was checked: {error}")
    commit = (PACK / "COMMIT").read_text().strip()
    return f"tokenmill {commit} on {name}, with {len(os.sched_getaffinity(0))} CPUs\n"


def environment(device: str) -> dict[str, str]:
    variables = os.environ | {"TOKENMILL_TEST_GPU": device}
    # The machine's own NumPy comes first, since its PyTorch may depend on it.
    if importlib.util.find_spec("numpy") is None:
        variables["PYTHONPATH"] += f"{os.pathsep}{PACK / 'spare'}"
    return variables


def main() -> None:
    given = parse_arguments()
    os.environ["TOKENMILL_EMULATE_GPU"] = "1" if given.emulate else "0"
    print(describe(given.device), flush=True)
    runner = Runner(SECONDS, environment(given.device))
    chosen = given.only or ("native", *PARTS)
    parts = [part for part in PARTS if part in chosen]
    scale = str(EMULATED_SCALE if given.emulate else 1)

    with tempfile.TemporaryDirectory(prefix="work-", dir=given.dir) as work:

        def step(part: str, function: str) -> Step:
            arguments = [given.device, tempfile.mkdtemp(dir=work), str(PACK / "data"), scale]
            command = [sys.executable, "-m", "gpu_check.part", part, function, *arguments]
            return Step(f"{part}, {function}", command, 90)

        def checks() -> list[Step]:
            tests = [str(PACK / "bin/tokenmill_tests"), "--gtest_filter=Gpu*", "--gtest_brief=1"]
            native = [Step("native tests", tests, 90)] if "native" in chosen else []
            return native + [step(part, "verify") for part in parts]

        for each in checks() + [step(part, "timings") for part in parts]:
            runner.run(each)
        if not given.emulate:
            runner.run(*map(sanitized, checks()))

    if runner.failed:
        sys.exit(f"FAILED: {'; '.join(runner.failed)}")
    print("Every step passed" + (", on the emulator: no GPU was used." if given.emulate else "."))


def sanitized(step: Step) -> Step:
    # The machine's own matches its driver.
    tool = shutil.which("compute-sanitizer") or PACK / "compute-sanitizer/compute-sanitizer"
    # tokenmill checks each call's status itself, and some tests cause failures on purpose.
    options = ["--tool=memcheck", "--report-api-errors=no", "--error-exitcode=1"]
    return Step(f"{step.name}, under compute-sanitizer", [tool, *options, *step.command], SECONDS)


if __name__ == "__main__":
    main()
