import numpy as np

import farpickle


def test_generators_give_the_same_next_numbers(processes):
    kinds = (np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64)
    generators = [np.random.RandomState(1), *(np.random.Generator(kind(1)) for kind in kinds)]
    for generator in generators:
        generator.normal()
    data = farpickle.dumps(generators)
    expected = [generator.normal() for generator in generators]
    processes.load_without_farpickle(data, f"assert [each.normal() for each in obj] == {expected}")
