"""install() in the middle of a job, on a cluster of two nodes that was started without it."""

import pytest
import ray
from harness import SMALL, Guarded, run_checks, running_thread
from ray.cluster_utils import Cluster

import farpickle

FAR = {"resources": {"far": 0.01}}


class Early:
    pass


class Late:
    pass


@ray.remote(**FAR)
def make(value):
    return Guarded(value)


@ray.remote(num_cpus=0, **FAR)
class Maker:
    def make(self, value):
        return Guarded(value)

    def is_early(self, item):
        return type(item) is Early


def check_ray_alone_fails():
    for reference in (make.remote(1), veteran.make.remote(1)):
        with pytest.raises(TypeError, match="lock"):
            ray.get(reference)


def check_function_that_ran_before_install():
    farpickle.install()
    assert ray.get(make.remote(1)).value == 1


def check_actor_that_started_before_install():
    assert type(ray.get(veteran.make.remote(Late())).value) is Late


def check_new_actor_of_a_class_exported_before_install():
    maker = Maker.remote()
    assert ray.get(maker.make.remote(3)).value == 3


def check_class_sent_before_install_is_still_one_class():
    assert ray.get(veteran.is_early.remote(Early()))
    assert type(ray.get(veteran.make.remote(Early())).value) is Early


def check_object_goes_from_node_to_node():
    def node():
        return ray.get_runtime_context().get_node_id()

    there = ray.remote(lambda: Guarded(node())).options(**FAR).remote()
    both = ray.remote(lambda item: Guarded({item.value, node()})).options(resources={"near": 1})
    assert len(ray.get(both.remote(there)).value) == 2


def check_refusal_on_the_other_node():
    with pytest.raises(farpickle.UnpicklableError, match=r"obj\.value"):
        ray.get(ray.remote(lambda: Guarded(running_thread())).options(**FAR).remote())


def check_next_job_on_the_same_cluster():
    ray.shutdown()
    ray.init(address=cluster.address)
    assert ray.get(make.remote(Guarded(4))).value.value == 4


if __name__ == "__main__":
    cluster = Cluster()
    try:
        cluster.add_node(num_cpus=1, resources={"near": 1}, **SMALL)
        cluster.add_node(num_cpus=1, resources={"far": 1}, **SMALL)
        ray.init(address=cluster.address)
        veteran = Maker.remote()
        run_checks(globals())
    finally:
        ray.shutdown()
        cluster.shutdown()
