"""Write a table between its markers, `<!--NAME-->` and `<!--/NAME-->`, and note what computed it."""

import platform
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "benchmarks.md"
# The tables of floors stand beside their proofs.
PAGES = PAGE, DOCS / "proofs" / "floors.md", DOCS / "proofs" / "sampled-floors.md"
COMPUTERS = "computers"
_BLOCK = re.compile(r"^<!--([\w-]+)-->\n(.*?)^<!--/\1-->$", re.MULTILINE | re.DOTALL)


def blocks(page: Path) -> list[tuple[str, str]]:
    """The name and the content of each pair of markers."""
    return [(name, body.strip()) for name, body in _BLOCK.findall(page.read_text(encoding="utf-8"))]


def replace(page: Path, name: str, body: str) -> None:
    def filled(block: re.Match[str]) -> str:
        return f"<!--{name}-->\n\n{body}\n\n<!--/{name}-->" if block[1] == name else block[0]

    page.write_text(_BLOCK.sub(filled, page.read_text(encoding="utf-8")), encoding="utf-8")


def credited(listing: str, name: str, computer: str) -> str:
    """The list of computers and their tables, with this table moved to this computer."""
    lines = re.findall(r"^- (.*): (`.*`)$", listing, re.MULTILINE)
    owners = {table: owner for owner, tables in lines for table in tables.split(", ")} | {f"`{name}`": computer}
    return "\n".join(
        f"- {owner}: {', '.join(sorted(it for it in owners if owners[it] == owner))}"
        for owner in sorted(set(owners.values()))
    )


def this_computer() -> str:
    from cpuinfo import get_cpu_info

    packages = ", ".join(f"{it} {version(it)}" for it in ("NumPy", "SciPy", "numba", "pandas"))
    return f"{get_cpu_info().get('brand_raw', platform.machine())}, Python {platform.python_version()}, {packages}"


def write(name: str, table: str) -> None:
    """Each page is read again under a lock, so that several runs can go on at once."""
    from filelock import FileLock

    computer = this_computer()
    with FileLock(Path(tempfile.gettempdir(), "capacitas-benchmarks.lock")):
        (page,) = (it for it in PAGES if name in dict(blocks(it)))
        replace(page, name, table)
        replace(PAGE, COMPUTERS, credited(dict(blocks(PAGE))[COMPUTERS], name, computer))
