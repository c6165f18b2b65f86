"""The docs have a place for every table of the benchmarks, and writing one leaves the others alone."""

import page
from catalogue import STUDIES, TIMINGS


def test_every_table_has_one_pair_of_markers():
    marked = [name for it in page.PAGES for name, _ in page.blocks(it)]
    assert sorted(marked) == sorted([*STUDIES, *TIMINGS, page.COMPUTERS])


def test_a_table_replaces_only_its_own_block(tmp_path):
    path = tmp_path / "page.md"
    path.write_text("<!--a-->\nold\n<!--/a-->\nprose\n<!--a-b-->\nkept\n<!--/a-b-->\n")
    page.replace(path, "a", r"| $\sqrt 2$ |")
    assert page.blocks(path) == [("a", r"| $\sqrt 2$ |"), ("a-b", "kept")]
    assert "\nprose\n" in path.read_text()


def test_a_table_is_credited_to_the_last_computer_that_ran_it():
    listing = page.credited("- first: `a`, `b`", "a", "second")
    assert listing == "- first: `b`\n- second: `a`"
    assert page.credited(listing, "b", "second") == "- second: `a`, `b`"
