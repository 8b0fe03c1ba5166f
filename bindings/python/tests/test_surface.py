"""A snapshot of what the package offers, so that any change to it shows in review."""

import os

import surface
import tamis
import tamis.spark
from support import ROOT


def test_it_is_as_recorded():
    snapshot = ROOT / "surface" / "python.txt"
    if os.environ.get("UPDATE_SURFACE"):
        snapshot.write_text(surface.surface(), "utf-8")
    assert surface.surface() == snapshot.read_text("utf-8"), "the public surface has changed; see surface/README.md"


def test_nothing_else_looks_public():
    def public(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    assert public(tamis) == {*tamis.__all__, "spark"} - {"__version__"}
    assert public(tamis.spark) == set(tamis.spark.__all__)
    recorded = surface.surface()
    for name in tamis.__all__:
        if isinstance(thing := getattr(tamis, name), type):
            assert [it for it in public(thing) - public(Exception) if f"tamis.{name}.{it}" not in recorded] == []
