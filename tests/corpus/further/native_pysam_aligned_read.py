"""One sequencing read with tags, taken from a SAM file that is closed now.

Reported in https://github.com/pysam-developers/pysam/issues/950
"""

import pysam

NEEDS = ["pysam"]
CULPRITS = ["obj  (pysam.libcalignedsegment.AlignedSegment", "farpickle.register("]
LINE = "frag7\t16\tchrB\t41\t37\t3M1I2M\t*\t0\t0\tTTGACA\tIIHHGG\tNM:i:1\tXS:Z:lane2"


def build(tmp):
    (tmp / "one.sam").write_text(f"@SQ\tSN:chrA\tLN:90\n@SQ\tSN:chrB\tLN:70\n{LINE}\n")
    with pysam.AlignmentFile(str(tmp / "one.sam")) as reads:
        return next(reads)
