"""Times the io_uring path beside fio at the same settings, and the Loader on each path, cold."""

import tempfile
from pathlib import Path

from benchmarks.io import cold_loader, versus_fio
from benchmarks.parts import Setting, parse_parts, parser_for, save_report

PARTS = {"fio": versus_fio.run, "loader": cold_loader.run}


def main() -> None:
    parser = parser_for("benchmarks.io", __doc__, PARTS)
    parser.set_defaults(repeats=5)
    parser.add_argument("--quick", action="store_true", help="a sixteenth of the data and time")
    arguments = parse_parts(parser, PARTS)
    with tempfile.TemporaryDirectory(prefix="work-", dir=arguments.dir) as work:
        setting = Setting(arguments.dir, Path(work), arguments.repeats)
        scale = 1 / 16 if arguments.quick else 1
        sections = [PARTS[name](setting, scale) for name in arguments.parts]
    save_report(arguments.dir / "io.md", sections)


if __name__ == "__main__":
    main()
