"""Opens a file as a load does, and follows its pickles in place of running them."""

import io
import os
from collections.abc import Callable
from typing import Any, Literal

from farpickle import _core
from farpickle._errors import CorruptError
from farpickle._formats import checkpoint, failures, foreign, joblib, reader_for, scanning, sources
from farpickle._formats.checkpoint import packing
from farpickle._formats.opening import Foreign, Opening
from farpickle._inspect.calls import RawArrays
from farpickle._inspect.contents import Contents, reconciled
from farpickle._interruptions import is_interruption
from farpickle._load.gates import Survey

Progress = Callable[[int], object]

# A small packed file can unpack to any number of objects. Their descriptions may take this much memory.
_ALWAYS_ALLOWED = 1 << 30
_ALLOWED_PER_BYTE = 64


class Examination:
    """Damage is in `errors`, and is not raised. The file can seek, and is read from its start."""

    def __init__(self, file: Any, progress: Progress, needs_contents: bool) -> None:
        """Without `needs_contents`, a checksum that matches is enough."""
        self._file = file
        self._progress = lambda position=None: progress(file.tell() if position is None else position)
        self.size: int = file.seek(0, os.SEEK_END)
        self.codec: str | None = None
        self.header: dict[str, Any] | None = None
        self.checksum = "none"  # or "good", "bad", or "opcodes" if those are good and no buffer was read
        self.index: Any = None
        self.head = b""  # after unpacking
        self.contents = Contents(self._progress)
        self.errors: list[str] = []
        self.other_kind: str | None = None  # what it is, if it is no pickle
        self._raw_arrays: list[tuple[int, int]] = []
        self.has_rest = False  # bytes follow that were not examined
        try:
            self._examine(needs_contents)
        except CorruptError as error:
            self._note(str(error))
        except Foreign as error:
            self.other_kind = str(error)

    def _note(self, error: str) -> None:
        if error not in self.errors:
            self.errors.append(error)

    def _examine(self, needs_contents: bool) -> None:
        if not self.size:
            raise CorruptError(failures.EMPTY)
        try:
            self._verify(needs_contents)
        except Foreign as error:
            self._examine_foreign(error)
            return
        except CorruptError as error:
            if not needs_contents:
                raise
            self._note(str(error))
        if self.checksum == "none" or needs_contents:
            try:
                self._follow(scanning.ALL if self.checksum == "none" else 1, needs_contents)
            except RawArrays:
                self._follow_past_raw_arrays(needs_contents)

    def _verify(self, needs_contents: bool) -> None:
        checks: Literal["opcodes", "all"] = "opcodes" if needs_contents else "all"
        with Opening(True, progress=self._progress, checks=checks) as opening:
            try:
                rest = opening.unwrap(sources.of_whole_file(self._file)).rest
            finally:
                self.codec, self.header, self.index = opening.codec, opening.header, opening.index
                self.checksum = "bad" if opening.is_checkpoint or opening.is_torch_archive else "none"
                self.head = opening.source.head if opening.source else b""
            spools = opening.spools.pop_all()
        with spools:
            if opening.is_checkpoint:
                self._verify_following(rest or self._file, checks)
        if opening.is_torch_archive:
            self.checksum = "opcodes" if needs_contents else "good"
        elif opening.is_checkpoint:
            self.checksum = "opcodes" if opening.has_unread_buffers else "good"

    def _verify_following(self, stream: Any, checks: Literal["opcodes", "all"]) -> None:
        """Checkpoints that were written to one pipe follow each other."""
        while head := sources.read_up_to(stream, packing.TELLING):
            if reader_for(head) is not checkpoint and not packing.starts_checkpoint(head):
                self.has_rest = True
                return
            with Opening(True, progress=self._progress, checks=checks) as opening:
                opening.unwrap(sources.of_file(stream, head, is_taken=True))

    def _examine_foreign(self, kind: Foreign) -> None:
        self.other_kind = str(kind)
        if kind.check and not self.errors:
            kind.check()

    def _pass(self, read: Callable[[Any], object]) -> None:
        with Opening(False, checks="header") as opening:
            stream = opening.unwrap(sources.of_whole_file(self._file)).stream
            if self._raw_arrays:
                stream = io.BufferedReader(sources.Joined(joblib.without_arrays(stream, self._raw_arrays)))
            read(stream)

    def _follow_past_raw_arrays(self, needs_contents: bool) -> None:
        """Only a dry run can tell where the arrays of a joblib file end."""
        survey = Survey()
        try:
            self._pass(lambda stream: _core.run(stream, survey, None, "latin1", None))
        except CorruptError as error:
            raise CorruptError(str(error).partition(": ")[2].rstrip(".") or str(error)) from None
        except Exception as error:
            if is_interruption(error) and not isinstance(error, MemoryError):
                raise
            raise CorruptError("it was written by joblib.dump, and is damaged") from None
        self._raw_arrays = sorted(survey.arrays)
        self.contents = Contents(self._progress)
        self.contents.has_raw_arrays = True
        self._follow(1, needs_contents)
        for module, name in survey.known:  # those of an object array, too
            self.contents.find(module, name, 4)

    def _follow(self, most: int, needs_contents: bool) -> None:
        most_bytes = max(_ALWAYS_ALLOWED, _ALLOWED_PER_BYTE * self.size)
        apart = self.contents
        self._pass(lambda stream: apart.follow(stream, most, most_bytes))
        if apart.may_depend_on_memo():
            shared = Contents(self._progress, shares_memo=True)
            self._pass(lambda stream: shared.follow(stream, most, most_bytes))
            self.contents = reconciled(apart, shared)
        if apart.scan.fault == "too large" and not needs_contents:
            self._pass(lambda stream: setattr(apart, "scan", scanning.skim(stream, most)))
        scan = self.contents.scan
        self.has_rest |= scan.has_rest or (most > 1 and scan.pickles == most)
        if scan.fault == "too large":
            self._note(str(scan.error))
        elif scan.fault and not scan.pickles and (kind := foreign.describe(self.head)):
            self.other_kind = kind
        elif scan.fault and self.checksum == "none":
            self._note(f"{failures.cause_of(scan.fault, scan.error)}, at byte {scan.fault_offset:,}")
