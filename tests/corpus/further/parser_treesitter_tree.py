"""A tree-sitter syntax tree of a small Python source.

Reported in https://github.com/tree-sitter/py-tree-sitter/issues/98
"""

import tree_sitter
import tree_sitter_python

NEEDS = ["tree_sitter", "tree_sitter_python"]
CULPRITS = ["obj  (tree_sitter.Tree", "farpickle.register("]


def build(tmp):
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
    return parser.parse(b"import os\n\ndef area(w, h):\n    return w * h\n")
