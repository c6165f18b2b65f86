"""Every public name and every command is documented, the examples work, and the reference pages are current."""

import dataclasses
import doctest
import enum
import inspect
import re
import shlex

import pytest
from matplotlib import pyplot
from reference import DOCS, PAGES, TOPICS, commands, documented_methods, examples_of, public_objects

import capacitas as cp
from capacitas.papers import driver, stojnic

PUBLIC = public_objects()
METHODS = {f"{name}.{method.__name__}": method for name, it in PUBLIC.items() for method in documented_methods(it)}


def sections(thing):
    _, *parts = re.split(r"^(\w[\w ]*)\n-+\n", inspect.cleandoc(thing.__doc__), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(thing, *headings):
    """The names that have a type and a description under these headings."""
    text = "\n".join(sections(thing).get(heading, "") for heading in headings)
    return {
        name for names in re.findall(r"^(\w[\w, ]*) : .+\n    \S", text, re.MULTILINE) for name in names.split(", ")
    }


def parameters(thing):
    if isinstance(thing, enum.EnumType):
        return set(thing.__members__)
    # These have no fields, and users never make one.
    if inspect.isclass(thing) and issubclass(thing, Exception | dict | cp.Refutation):
        return set()
    signature = inspect.signature(thing.__init__ if dataclasses.is_dataclass(thing) else thing)
    return {name for name in signature.parameters if name != "self" and not name.startswith("_")}


@pytest.mark.parametrize("name", PUBLIC | METHODS)
def test_every_parameter_and_result_is_described(name):
    thing = (PUBLIC | METHODS)[name]
    assert inspect.cleandoc(thing.__doc__).splitlines()[0].endswith("."), "the summary is whole, on one line"
    if inspect.isclass(thing):
        assert parameters(thing) <= described(thing, "Parameters", "Attributes")
        assert described(thing, "Parameters") <= parameters(thing)
        # Those that are set on an instance cannot be seen on its class.
        invented = described(thing, "Attributes") - parameters(thing) - {*dir(thing), *inspect.get_annotations(thing)}
        assert [it for it in invented if f"self.{it} = " not in inspect.getsource(thing)] == []
    else:
        assert described(thing, "Parameters") == parameters(thing)
        returns_something = inspect.signature(thing).return_annotation is not None
        assert bool({"Returns", "Yields"} & set(sections(thing))) == returns_something


@pytest.mark.parametrize("name", ["capacitas", *PUBLIC, *(it for it in METHODS if ">>>" in METHODS[it].__doc__)])
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The whole paper trains for half a minute, so here the examples of `reproduce` check only its formulas.
    monkeypatch.setitem(driver.PAPERS, "stojnic", (driver.PAPERS["stojnic"][0], [stojnic.formulas]))
    text = (PUBLIC | METHODS | {"capacitas": cp})[name].__doc__
    examples = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    pyplot.close("all")
    assert failed == 0 < attempted


@pytest.mark.parametrize("name", commands())
def test_a_command_explains_every_option_and_its_examples_parse(name):
    command = commands()[name]
    assert [it.name for it in command.params if not it.hidden and not (it.help or "").endswith(".")] == []
    assert examples_of(command)
    for example in examples_of(command):
        _, typed, *words = shlex.split(example)
        assert typed == name
        assert command.make_context(name, words).args == []


def test_every_public_name_has_one_topic():
    assert sorted(" ".join(TOPICS.values()).split()) == sorted(PUBLIC), "list it in scripts/reference.py"


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_pages_are_current(page):
    assert (DOCS / page).read_text(encoding="utf-8") == PAGES[page](), "run python scripts/reference.py"
