"""In CI, fails if a C++ test was skipped for any reason but a missing GPU or ../shared.

Usage: check_skips.py CTEST_JUNIT_FILE
"""

import os
import re
import sys
from xml.etree import ElementTree

ALLOWED_REASON = re.compile(r"\.\./shared|\bGPU\b")
# What GoogleTest prints between "file:line: Skipped" and the test's result.
REASON = re.compile(r": Skipped\n(.*?)\[  SKIPPED \]", re.DOTALL)


def unexpected_skips(results: ElementTree.Element) -> list[str]:
    skips = []
    for case in results.iter("testcase"):
        if case.get("status") in ("notrun", "disabled"):
            match = REASON.search(case.findtext("system-out", ""))
            reason = match[1].strip() if match else ""
            if not ALLOWED_REASON.search(reason):
                skips.append(f"{case.get('name')}: {reason or 'no reason given'}")
    return skips


if __name__ == "__main__":
    if os.environ.get("CI") and (
        skips := unexpected_skips(ElementTree.parse(sys.argv[1]).getroot())
    ):
        sys.exit("In CI only a missing GPU or ../shared may skip a test:\n  " + "\n  ".join(skips))
