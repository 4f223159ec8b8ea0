"""A trained Zstandard dictionary, with a frame that cannot be read without it.

Reported in https://github.com/indygreg/python-zstandard/issues/6
"""

import zstandard

NEEDS = ["zstandard"]
CULPRITS = ["obj[0]  (zstandard.backend_c.ZstdCompressionDict", "farpickle.register("]


def record(i):
    return f'{{"sensor": "hall-{i % 13}", "reading": {i * 37}, "state": "nominal"}}'.encode()


def build(tmp):
    shared = zstandard.train_dictionary(1024, [record(i) for i in range(600)])
    return shared, zstandard.ZstdCompressor(dict_data=shared).compress(record(777))
