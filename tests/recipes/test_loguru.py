import pytest

pytest.importorskip("loguru")


@pytest.mark.parametrize("options", ["mode='w'", "enqueue=True", "delay=True"])
def test_a_file_sink_appends_to_the_senders_file(processes, options):
    processes.send(
        f"""
        from loguru import logger
        logger.add("run.log", format="{{extra[job]}} {{message}}", level="INFO", {options})
        obj = logger.bind(job=1)
        obj.info("sender")
        obj.complete()
        """,
        "obj.debug('quiet'); obj.info('receiver')",
    )
    assert (processes.folder / "run.log").read_text().splitlines() == ["1 sender", "1 receiver"]


@pytest.mark.parametrize("option", ["rotation='1 MB'", "retention=2", "compression='gz'"])
def test_a_sink_that_moves_its_file_is_refused(processes, option):
    source = f"import farpickle; from loguru import logger; logger.add('run.log', {option})"
    assert option.partition("=")[0] in processes.run(
        source, "print(farpickle.explain(logger).problems[0].reason)"
    )
