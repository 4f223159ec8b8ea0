"""An indexed BAM file, open for reading, from which each worker fetches a region.

Reported in https://github.com/pysam-developers/pysam/issues/938
"""

import pysam

NEEDS = ["pysam"]
CULPRITS = ["obj  (pysam.libcalignmentfile.AlignmentFile", "farpickle.register("]


def build(tmp):
    path = str(tmp / "reads.bam")
    header = pysam.AlignmentHeader.from_references(["chrA"], [5000])
    with pysam.AlignmentFile(path, "wb", header=header) as out:
        for start in (100, 900, 950, 3000):
            line = f"r{start}\t0\tchrA\t{start}\t50\t4M\t*\t0\t0\tGATC\tIIII"
            out.write(pysam.AlignedSegment.fromstring(line, header))
    pysam.index(path)
    return pysam.AlignmentFile(path, "rb")
