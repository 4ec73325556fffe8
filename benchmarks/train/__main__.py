"""Times the BK core, reproduces GPT-2's published perplexity, and trains on the corpus."""

from benchmarks.parts import Section, parse_parts, parser_for, save_report
from benchmarks.train import core, gpt2, run


def main() -> None:
    parts = ("core", "gpt2", "run")
    given = parse_parts(parser_for("benchmarks.train", __doc__, parts), parts)
    home = given.dir / "train"
    home.mkdir(exist_ok=True)
    for part in given.parts:
        if part == "core":
            section = core.against_a_loop(given.repeats)
        elif part == "gpt2":
            section = gpt2.on_wikitext(home)
        else:
            section = run.on_the_corpus(given.dir / "corpus", home)
        save_report(home / f"{part}.md", [Section(section, [])])


if __name__ == "__main__":
    main()
