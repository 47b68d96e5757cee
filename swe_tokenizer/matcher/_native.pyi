from .filling import fill_in_python
from .sieve import sift_in_python
from .stretches import split_in_python
from .tables import Matcher, Tables

def NativeMatcher(tables: Tables, /) -> Matcher: ...

fill = fill_in_python
sift = sift_in_python
split_at_stretches = split_in_python
