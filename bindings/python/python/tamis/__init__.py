"""Checks requests against firewall rules, and perceptual hashes against an index.

>>> import tamis
>>> tamis.Filter('http.request.method eq "GET"').matches({"method": "GET", "uri": "/"})
True
"""

from tamis._diff import Change, Diff, Example, diff
from tamis._entries import Entry, Summary
from tamis._errors import Diagnostic, Error, HashError, ImageError, RuleError, TrafficError, TrafficWarning
from tamis._filter import Filter
from tamis._index import HashIndex
from tamis._match import Match
from tamis._native import VERSION as __version__
from tamis._native import Verdict
from tamis._options import Options
from tamis._pdq import Pdq, pdq, pdq_many
from tamis._reports import Explanation, Profile
from tamis._rule_set import RuleSet
from tamis._traffic import read_traffic
from tamis._transform import TRANSFORMATIONS, transform

__all__ = [
    "TRANSFORMATIONS",
    "Change",
    "Diagnostic",
    "Diff",
    "Entry",
    "Error",
    "Example",
    "Explanation",
    "Filter",
    "HashError",
    "HashIndex",
    "ImageError",
    "Match",
    "Options",
    "Pdq",
    "Profile",
    "RuleError",
    "RuleSet",
    "Summary",
    "TrafficError",
    "TrafficWarning",
    "Verdict",
    "__version__",
    "diff",
    "pdq",
    "pdq_many",
    "read_traffic",
    "transform",
]

# Tracebacks and pickles then name each thing where users find it.
for _name in __all__:
    if getattr(globals()[_name], "__module__", __name__) != __name__:
        globals()[_name].__module__ = __name__
del _name
