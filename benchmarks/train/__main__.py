"""Times the BK core, reproduces GPT-2's published perplexity, and trains on the corpus."""

from benchmarks.measure import describe_machine
from benchmarks.parts import parse_parts, parser_for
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
        report = f"{describe_machine()}\n\n{section}\n"
        (home / f"{part}.md").write_text(report)
        print(f"\n{report}\nSaved as {part}.md in {home}", flush=True)


if __name__ == "__main__":
    main()
