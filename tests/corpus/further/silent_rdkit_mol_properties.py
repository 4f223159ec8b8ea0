"""A molecule with a name, a measured value and a note on one atom.

Reported in https://github.com/rdkit/rdkit/issues/4780
"""

from rdkit import Chem

NEEDS = ["rdkit"]


def build(tmp):
    mol = Chem.MolFromSmiles("CC(=O)O")
    mol.SetProp("_Name", "acetic acid")
    mol.SetDoubleProp("pka", 4.76)
    mol.GetAtomWithIdx(3).SetProp("role", "donor")
    return mol


def check(obj):
    assert Chem.MolToSmiles(obj) == "CC(=O)O"
    assert (obj.GetProp("_Name"), obj.GetDoubleProp("pka")) == ("acetic acid", 4.76)
    assert obj.GetAtomWithIdx(3).GetProp("role") == "donor"
