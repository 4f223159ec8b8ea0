"""What one walk finds: the writer calls in here for recipes and failures, and once at the end."""

from __future__ import annotations

import copy
import copyreg
import functools
import itertools
import warnings
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any, Protocol

from farpickle._errors import CopyWarning, callers_level
from farpickle._explain import advice, messages
from farpickle._explain.ledger import Ledger
from farpickle._explain.messages import Note
from farpickle._explain.owners import Owners
from farpickle._explain.paths import Node
from farpickle._interruptions import is_interruption
from farpickle._recipes import fallbacks
from farpickle._recipes.context import Refusal
from farpickle._send import SendPolicy, stand_ins
from farpickle._send.picklers import pickler_for
from farpickle._text import printable
from farpickle.restore._definitions import purposes
from farpickle.restore.omitted import Omitted

if TYPE_CHECKING:
    from farpickle._contract import StoredGlobal
    from farpickle._explain.omissions import Omissions
    from farpickle._recipes.context import Recipe
    from farpickle._send.imports import Imports


class Courier(Protocol):
    """An engine's way to get local modules to its workers."""

    def knows(self, module: str) -> bool:
        """Whether the module has turned out to be local before."""

    def announce(self, modules: list[str], announced: set[str]) -> bytes:
        """The opcodes that make a worker fetch them. Adds to what the stream has `announced`."""


class Findings(Ledger):
    """Also the context that recipes are given."""

    omitted_ids: Container[int] | None = None
    omitted_types: tuple[type, ...] | None = None
    smallest_measured: int | None = None
    stores_secrets = True
    is_rehearsal = False
    courier: Courier | None = None
    _imports: Imports | None = None

    def __init__(
        self,
        root: object,
        protocol: int,
        by_value: bool,
        rebuild: bool,
        portable: bool,
        omit: object,
        purpose: int,
    ) -> None:
        super().__init__(root, protocol, by_value, rebuild)
        self.portable = portable
        self.purpose = purpose
        self.is_stored = purpose == purposes.CHECKPOINT
        self.has_other_party = purpose == purposes.TASK
        self._held: dict[int, tuple[int, object]] | None = None
        self._asked: dict[int, list[object]] = {}
        self._users_hooks: dict[str, object] = {}
        self.cache: dict[Any, Any] = {}
        self._node: Node = (None, root)
        self._owners = Owners()
        self._rebuilt: dict[int, Node] = {}
        self._held_back: dict[int, tuple[Node, Recipe]] = {}
        self._omissions: Omissions | None = None
        if omit is not None and not (isinstance(omit, tuple | list) and not omit):
            self._watch(omit)

    def _watch(self, omit: object) -> None:
        from farpickle._explain.omissions import Omissions

        self._omissions = Omissions(self.root, omit)
        self.omitted_ids = self._omissions.ids
        self.omitted_types = self._omissions.types

    # ---- For recipes: see Context ----

    @property
    def path(self) -> str:
        return printable(self._finder.text_of(self._node))

    @property
    def parent(self) -> object:
        return self._node[0][1] if self._node[0] else None

    @property
    def owner(self) -> object:
        return self._owners.of(self._node)

    def ancestors(self) -> Iterator[object]:
        node = self._node[0]
        while node is not None:
            yield node[1]
            node = node[0]

    def holds(self, obj: object) -> bool:
        if self._held is None:
            twin = self._for_rehearsal()
            # The reducers and `omit=` decide, as they will in the real walk.
            policy = SendPolicy(self.purpose, lambda *_: twin)
            pickler = pickler_for(
                policy, protocol=self.protocol, by_value=self.by_value, rebuild=self.rebuild
            )
            pickler.dump(self.root)
            self._held, self._asked = pickler.memo.copy(), twin._asked
        return id(obj) in self._held

    def sent(self) -> list[object]:
        self.holds(None)
        return [entry[1] for entry in (self._held or {}).values()]

    def pickle_refuses(self, obj: object) -> bool:
        return not walks(obj, protocol=self.protocol, rebuild=False)

    def shares(self, obj: object) -> bool:
        if self.is_rehearsal:
            self._asked.setdefault(id(obj), []).append(obj)
            return False
        return self.holds(obj) or len(self._asked.get(id(obj), ())) > 1

    def can_send(self, obj: object) -> bool:
        options = {"protocol": self.protocol, "by_value": self.by_value, "rebuild": self.rebuild}
        return walks(obj, lambda *walk: Probe(*walk).within(self), **options)

    def can_send_as_part(self, value: object) -> bool:
        """Of a definition, in a file. What `omit=` leaves out is no obstacle."""

        def make_probe(*walk: Any) -> Probe:
            probe = _WithOmissions(*walk).within(self)
            probe.omitted_ids, probe.omitted_types = self.omitted_ids, self.omitted_types
            return probe

        options = {"protocol": self.protocol, "rebuild": self.rebuild}
        return walks(value, make_probe, receiver_has=stand_ins.is_named, hooks=self._users_hooks, **options)

    def attributes_would_travel(self, obj: object) -> bool:
        from farpickle._recipes.rows import all_attributes

        hooks = {"dispatch_table": copyreg.dispatch_table | {type(obj): all_attributes}}
        return walks(obj, hooks=hooks, protocol=self.protocol, by_value=self.by_value, rebuild=self.rebuild)

    def _for_rehearsal(self) -> Findings:
        """Findings that decide as these do, and report nothing."""
        twin = copy.copy(self)
        Findings.__init__(
            twin, self.root, self.protocol, self.by_value, self.rebuild, False, (), self.purpose
        )
        vars(twin).update(
            is_rehearsal=True,
            _imports=None,
            _omissions=self._omissions,
            _held={},
            smallest_measured=None,
            finish=lambda: None,
        )
        return twin

    def warn(self, text: str) -> None:
        self._differences.append((self._node, text, ""))

    def reopens(self, what: str, reduce_value: Any, folder: str | None = None) -> Any:
        return reduce_value

    def reads(self, paths: Iterable[str], database: str | None = None) -> None:
        """Only a fingerprint has to care, as with the next."""

    def reads_server(self) -> None:
        pass

    def carries_secret(self, what: str, as_pickle_would: bool = False) -> None:
        """Only a stream that is stored has to care."""

    def rebuilding(self, obj: object, recipe: Recipe) -> Any:
        if not self.rebuild:
            self._held_back[id(obj)] = self._node, recipe
            return NotImplemented
        value = recipe(obj, self)
        if value is not NotImplemented:
            self._rebuilt[id(obj)] = self._node
        return value

    # ---- For the writer ----

    def apply(self, node: Node, recipe: Recipe) -> Any:
        """A reduce value, NotImplemented for the object's own reducer, or None for a culprit."""
        self._node = node
        try:
            value = recipe(node[1], self)
            if value is None:
                raise Refusal("Its reducer returned None.", "Return a string or a tuple, as __reduce__ does.")
        except Refusal as refused:
            self._kinds_raised[refused.kind or TypeError] = None
            self._refuse(node, refused.reason, refused.advice)
        except Exception as error:
            if is_interruption(error) or isinstance(error, RecursionError):
                raise
            self._blame(node, error)
        else:
            return value
        return None

    def failed(self, node: Node, error: BaseException) -> Any:
        """A reduce value to try instead, or None for a culprit."""
        if is_interruption(error):
            raise error
        value = self.apply(node, lambda obj, context: fallbacks.fallback(obj, error, context))
        if value is not NotImplemented:
            return value
        self._blame(node, error)
        return None

    def substitute(self, node: Node, is_argument: bool) -> Omitted | None:
        """The placeholder to write instead, or None if the object stays after all."""
        return self._omissions.placeholder(node, is_argument, self._finder) if self._omissions else None

    def source_of(self, node: Node, code: CodeType) -> bytes | None:
        from farpickle._by_value import source as finding

        self._node = node
        namespace = node[1].__globals__ if type(node[1]) is FunctionType else None
        source = finding.source_of(code, namespace, self.cache.setdefault(finding, {}))
        if source is None:
            name = getattr(code, "co_qualname", code.co_name)
            self.warn(
                f"The source of {name} is missing, or is not what is running (edited since, or "
                "rewritten on import). Only this version of Python can load it."
            )
        return source

    def travelling(self, node: Node, question: tuple[Any, ...]) -> object:
        """The value of a definition's global or attribute, or what stands in for one that cannot travel."""
        self._node = node
        label, value, *hooks = question
        if hooks:
            self._users_hooks = dict(
                zip(("persistent_id", "reducer_override", "dispatch_table"), hooks, strict=True)
            )
        return stand_ins.travelling(label, value, self)

    def module_contents(self, node: Node, contents: dict[str, Any]) -> dict[str, Any]:
        """Of a module that goes by value only in case the receiver cannot import it."""
        return {name: self.travelling(node, (name, value)) for name, value in contents.items()}

    def introduce(self, node: Node, question: tuple[Any, ...]) -> Any:
        module, name, *options = question
        if self._imports is None:
            from farpickle._send.imports import Imports

            self._imports = Imports(self, *options)
        try:
            return (
                self._imports.of_function(node[1]) if module is None else self._imports.of_name(module, name)
            )
        except Refusal as refused:
            self._refuse(node, refused.reason, refused.advice)
        return None

    @property
    def needed_modules(self) -> list[str]:
        """The local ones that the stream names, and does not bring."""
        return sorted(self._imports.needed) if self._imports else []

    def describe(self, node: Node, address: tuple[str, str] | None) -> Any:
        raise NotImplementedError("only a fingerprint asks this")

    def measure(self, node: Node, size: int) -> None:
        """Only explain() asks for sizes."""

    def stores_global(self, node: Node, entry: StoredGlobal) -> bool:
        return True

    def withhold(self, node: Node, entry: StoredGlobal) -> None:
        """Only a checkpoint leaves globals out."""

    def too_deep(self, last_objects: Sequence[object], depth: int) -> str:
        return messages.too_deep(last_objects, depth)

    def finish(self) -> None:
        """Raises for the culprits. Without any, warns about what will differ."""
        try:
            if self._culprits:
                raise self._error()
        finally:  # the traceback holds this object, which would hold the exception in a cycle
            self._first_error = self._kept_error = None
        if self._omissions:
            self._omissions.check_all_used()
        if texts := [*([self._warning()] if self._differences else ()), *self.remarks()]:
            warnings.warn("\n".join(texts), CopyWarning, stacklevel=callers_level())

    def remarks(self) -> list[str]:
        """What else the one warning says."""
        return []

    # ---- What rebuild=False has kept from its recipe ----

    def _if_rebuilt(self, node: Node, recipe: Recipe) -> Note | None:
        """What to say about an object that `rebuild=False` kept from its recipe. None if that declines."""
        self._node, self.rebuild = node, True
        try:
            return None if recipe(node[1], self) is NotImplemented else (node, *advice.NOT_REBUILT)
        except Refusal as refused:
            return node, refused.reason, refused.advice
        except Exception as error:
            if is_interruption(error):
                raise
            return None
        finally:
            self.rebuild = False

    def _blame_held_back(self) -> None:
        """Names the queue that would have been rebuilt, and not the locks inside it."""
        held_back = self._held_back
        verdict = functools.cache(lambda key: self._if_rebuilt(*held_back[key]))
        outermost: dict[int, Note | None] = {}  # by the id of a node
        culprits, self._culprits = self._culprits, {}
        for note in culprits.values():
            unresolved, link = [], note[0]
            while link is not None and id(link) not in outermost:
                unresolved.append(link)
                link = link[0]
            found = outermost.get(id(link))
            for link in reversed(unresolved):
                if found is None and id(link[1]) in held_back:
                    found = verdict(id(link[1]))
                outermost[id(link)] = found
            self._refuse(*(found or note))

    def _located_culprits(self) -> list[messages.Finding]:
        if self._held_back:
            differences, rebuilt = list(self._differences), dict(self._rebuilt)
            self._blame_held_back()
            self._differences, self._rebuilt = differences, rebuilt
        return super()._located_culprits()


class Unfit(Exception):
    """Ends a walk whose stream is not kept."""


class Probe(Findings):
    """Stops at the first culprit, and gives no warnings."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.has_other_party = False

    def within(self, outer: Findings) -> Probe:
        """For a part of what `outer` walks, whose other parts may hold the target of a weak reference."""
        own = self.ancestors
        vars(self).update(holds=outer.holds, is_rehearsal=outer.is_rehearsal, shares=lambda _: False)
        vars(self)["ancestors"] = lambda: itertools.chain(own(), [outer._node[1]], outer.ancestors())
        return self

    def _refuse(self, *_: object) -> None:
        raise Unfit

    def finish(self) -> None:
        pass


class _WithOmissions(Probe):
    def substitute(self, node: Node, is_argument: bool) -> Omitted:
        return Omitted("")


def walks(value: object, findings: Callable[..., Probe] = Probe, **options: Any) -> bool:
    """Whether all of `value` could be written. The options are `receiver_has` and those of pickler_for."""
    policy = SendPolicy(purposes.TASK, findings, receiver_has=options.pop("receiver_has", None))
    try:
        pickler_for(policy, **options).dump(value)
    except (Unfit, RecursionError):
        return False
    return True
