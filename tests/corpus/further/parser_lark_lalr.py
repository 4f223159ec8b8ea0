"""An LALR parser made by Lark from a grammar for key and value filters.

Reported in https://github.com/lark-parser/lark/issues/492
"""

from lark import Lark

NEEDS = ["lark"]
GRAMMAR = """
start: term ("&" term)*
term: KEY "=" VALUE
KEY: /[a-z]+/
VALUE: /[0-9]+/
%ignore " "
"""


def build(tmp):
    return Lark(GRAMMAR, parser="lalr")


def check(obj):
    tree = obj.parse("year = 2020 & month = 4")
    assert [term.children for term in tree.children] == [["year", "2020"], ["month", "4"]]
