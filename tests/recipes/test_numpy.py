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


def test_class_of_a_submodule_that_is_not_imported_yet_goes_by_name(processes):
    data = processes.dump("import numpy; obj = numpy.zeros(2, [('a', 'i4')]).view(numpy.recarray)")
    processes.load_without_farpickle(data, "import numpy; assert type(obj) is numpy.recarray")
