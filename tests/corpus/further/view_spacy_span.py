"""A labelled span of a spaCy document, which looks at the words around it.

Reported in https://github.com/DerwenAI/pytextrank/issues/76
"""

import spacy
from spacy.tokens import Span

NEEDS = ["spacy"]
CULPRITS = ["obj  (spacy.tokens.span.Span", "farpickle.register("]


def build(tmp):
    doc = spacy.blank("en")("The ferry leaves Port Ellen at noon.")
    return Span(doc, 3, 5, label="PLACE")
