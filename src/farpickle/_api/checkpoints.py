"""Checkpoints: a folder that keeps the last and the best, and resumes from the newest intact one."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import re
import warnings
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any

from farpickle import _core
from farpickle._api.saving import Saver, Target, wait_for
from farpickle._errors import CopyWarning, CorruptError
from farpickle._formats import sources
from farpickle._formats.opening import Foreign, Opening
from farpickle._storage.folders import folder_at

if TYPE_CHECKING:
    from concurrent.futures import Future

_NAME = re.compile(r"step-([0-9]{9}|[1-9][0-9]{9,})\.pkl")
_DAMAGED: dict[str, Any] = {}  # in place of a header


def _name(step: int) -> str:
    if (number := operator.index(step)) < 0:
        raise ValueError(f"a step cannot be negative, and this one is {number}")
    return f"step-{number:09}.pkl"


class Checkpoints:
    """Numbered checkpoints in a folder or behind a URL. The other keywords are those of `save`.

    It keeps the last `keep`, or all if that is None, and the `keep_best` with the lowest metric, or with
    `mode="max"` the highest.
    """

    __module__ = "farpickle"

    def __init__(
        self,
        folder: Any,
        *,
        keep: int | None = None,
        keep_best: int = 0,
        mode: str = "min",
        storage_options: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if mode not in ("min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
        if operator.index(keep_best) < 0 or (keep is not None and operator.index(keep) < 0):
            raise ValueError("keep and keep_best cannot be negative")
        if keep == 0 and not keep_best:
            raise ValueError("keep=0 without keep_best would keep nothing")
        self._folder = folder_at(folder, storage_options)
        self._saver = Saver(**options)
        self._keep, self._keep_best, self._sign = keep, keep_best, 1 if mode == "min" else -1

    def path(self, step: int) -> Any:
        """Where that step's checkpoint lies or would lie: a Path, or a URL."""
        return self._folder.address(_name(step))

    @property
    def steps(self) -> list[int]:
        """Those that are there, in order. Like `best` and `load`, it waits for the saves that are pending."""
        wait_for(self._folder.identity)
        return self._steps()

    @property
    def best(self) -> int | None:
        """The step with the best metric, and the earliest of equals. None if none has a metric."""
        return next(iter(self._ranked(self._headers(self.steps))), None)

    def save(
        self, step: int, obj: object, *, metric: float | None = None, wait: bool = True
    ) -> Future[None] | None:
        """Saves `obj`, and once that is durable, removes the checkpoints that are no longer kept."""
        name, step = _name(step), operator.index(step)
        # As text, since JSON has no infinity.
        fields = {"step": step, "metric": None if metric is None else repr(float(metric))}
        target = Target(
            functools.partial(self._folder.write, name), str(self.path(step)), self._folder.identity
        )
        return self._saver.save(obj, target, wait, fields, functools.partial(self._remove_others, step))

    def load(self, step: int | None = None, **options: Any) -> Any:
        """That step's object, or that of the newest intact checkpoint. The keywords are those of `load`."""
        steps, passed = self.steps, []
        if step is not None and step not in steps:
            raise FileNotFoundError(f"there is no {self.path(step)}. The steps there are: {steps}")
        for each in reversed(steps) if step is None else [step]:
            try:
                file = self._folder.read(_name(each))
            except FileNotFoundError:  # another process has removed it, and so has saved a newer one
                return self.load(step, **options)
            with file:
                try:
                    obj = _core.load(file, **options)
                except UnpicklingError as error:
                    if step is not None or self._is_intact(each):
                        raise
                    passed.append(each)
                    warnings.warn(f"The checkpoint of step {each} is passed over: {error}", CopyWarning, 2)
                    continue
            return obj
        damaged = f" Those of the steps {passed} are damaged." if passed else ""
        raise FileNotFoundError(f"there is no intact checkpoint in {self._folder.address('')}.{damaged}")

    def _steps(self) -> list[int]:
        return sorted(int(found[1]) for name in self._folder.names() if (found := _NAME.fullmatch(name)))

    def _header(self, step: int) -> dict[str, Any] | None:
        """None for a file that no Checkpoints has written."""
        with self._folder.read(_name(step)) as file, Opening(True, checks="header") as opening:
            try:
                opening.unwrap(sources.of_whole_file(file))
            except (CorruptError, Foreign):
                return _DAMAGED if opening.is_checkpoint else None
            return opening.header if opening.header and opening.header.get("step") == step else None

    def _is_intact(self, step: int) -> bool:
        """If so, an error came from the stored object, and an older checkpoint is no answer to it."""
        with self._folder.read(_name(step)) as file, Opening(True, checks="all") as opening:
            try:
                opening.unwrap(sources.of_whole_file(file))
            except (CorruptError, Foreign):
                return False
            return opening.is_checkpoint

    def _headers(self, steps: list[int]) -> dict[int, dict[str, Any]]:
        found = {}
        for step in steps:
            with contextlib.suppress(FileNotFoundError, IsADirectoryError):
                if (header := self._header(step)) is not None:
                    found[step] = header
        return found

    def _ranked(self, headers: dict[int, dict[str, Any]]) -> list[int]:
        metrics = {step: float(header.get("metric") or "nan") for step, header in headers.items()}
        ranks = sorted(
            (self._sign * metric, step) for step, metric in metrics.items() if not math.isnan(metric)
        )
        return [step for _, step in ranks]

    def _remove_others(self, saved: int) -> None:
        if self._keep is None:
            return
        headers = self._headers(self._steps())
        # Later steps are those of a run that this one has gone back from. They take none of its places.
        last = [step for step, header in headers.items() if header and step <= saved][::-1][: self._keep]
        kept = {*last, *self._ranked(headers)[: self._keep_best]} or {saved}
        for step, header in headers.items():
            if step <= saved and step not in kept and (header or step < min(last, default=saved)):
                with contextlib.suppress(FileNotFoundError):
                    self._folder.remove(_name(step))
