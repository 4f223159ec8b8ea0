"""The polymer part of a protein chain, a span of residues inside its structure.

Reported in https://github.com/project-gemmi/gemmi/issues/91
"""

import gemmi

NEEDS = ["gemmi"]
CULPRITS = ["obj  (gemmi.ResidueSpan", "farpickle.register("]


def build(tmp):
    lines = [
        f"ATOM  {i:5d}  CA  {name} A{i:4d}    {3.8 * i:8.3f}{0:8.3f}{0:8.3f}  1.00 10.00           C"
        for i, name in enumerate(["MET", "GLY", "LYS"], 1)
    ]
    structure = gemmi.read_pdb_string("\n".join(lines) + "\nTER\nEND\n")
    structure.setup_entities()
    return structure[0]["A"].get_polymer()
