"""The atoms of a molecule that are not carbon, each a view into that molecule.

Reported in https://github.com/rdkit/rdkit/issues/6745
"""

from rdkit import Chem

NEEDS = ["rdkit"]
CULPRITS = ["obj[0]  (rdkit.Chem.rdchem.Atom", "farpickle.register("]


def build(tmp):
    return [atom for atom in Chem.MolFromSmiles("Oc1ccncc1").GetAtoms() if atom.GetSymbol() != "C"]
