"""A MeCab tagger, pointed at a packaged dictionary and set to print words with spaces.

Reported in https://github.com/polm/fugashi/issues/54
"""

import fugashi
import ipadic

NEEDS = ["fugashi", "ipadic"]
CULPRITS = ["obj  (fugashi.fugashi.GenericTagger", "farpickle.register("]


def build(tmp):
    return fugashi.GenericTagger(ipadic.MECAB_ARGS + " -Owakati")
