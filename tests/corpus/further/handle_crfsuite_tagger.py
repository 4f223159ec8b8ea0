"""A CRFsuite tagger that has opened a trained model file.

Reported in https://github.com/scrapinghub/python-crfsuite/issues/8
"""

import pycrfsuite

NEEDS = ["pycrfsuite"]
CULPRITS = ["obj  (pycrfsuite._pycrfsuite.Tagger", "farpickle.register("]


def build(tmp):
    trainer = pycrfsuite.Trainer(verbose=False)
    for _ in range(5):
        trainer.append([["digits"], ["letters"]], ["AMOUNT", "UNIT"])
        trainer.append([["letters"], ["digits"]], ["UNIT", "AMOUNT"])
    trainer.train(str(tmp / "model.crf"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp / "model.crf"))
    return tagger
