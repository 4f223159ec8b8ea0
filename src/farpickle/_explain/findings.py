"""What one walk finds: the writer calls in here for recipes and failures, and once at the end."""

from __future__ import annotations

import copy
import functools
import warnings
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from farpickle import _recipes
from farpickle._code import purposes
from farpickle._errors import CopyWarning, callers_level, refusal
from farpickle._explain import advice, messages, passwords
from farpickle._explain.kinds import known_kind
from farpickle._explain.messages import Note
from farpickle._explain.owners import Owners
from farpickle._explain.paths import Node, PathFinder
from farpickle._interruptions import is_interruption
from farpickle._recipes.context import Refusal

if TYPE_CHECKING:
    from farpickle._explain.omissions import Omissions
    from farpickle._recipes.context import Recipe
    from farpickle.restore.omitted import Omitted

_MOST_LOCATED_WARNINGS = 1000  # a send that succeeds should not pay for more paths than this
_EXAMPLES_OF_A_KIND = 3
_MOST_EXAMPLES = 30


class Findings:
    """Also the context that recipes are given. Paths are worked out only when they are needed."""

    name = "obj"  # of the root, in paths
    stores_secrets = True
    is_rehearsal = False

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
        self.root = root
        self.protocol = protocol
        self.by_value = by_value
        self.rebuild = rebuild
        self.portable = portable
        self.purpose = purpose
        self.is_stored = purpose == purposes.CHECKPOINT
        self.has_other_party = purpose == purposes.TASK
        self._held: dict[int, object] | None = None
        self._asked: dict[int, list[object]] = {}
        self._made_finder: PathFinder | None = None
        self.users_hooks: dict[str, object] = {}
        self.cache: dict[Any, Any] = {}
        self._node: Node = (None, root)
        self._owners = Owners()
        self._culprits: dict[int, Note] = {}
        self._differences: list[Note] = []
        self._rebuilt: dict[int, Node] = {}
        self._held_back: dict[int, tuple[Node, Recipe]] = {}
        self._kinds: dict[int, tuple[str, str]] = {}
        self._kinds_raised: dict[type[Exception], None] = {}
        self._first_error: BaseException | None = None
        self._kept_error: BaseException | None = None
        self._omissions: Omissions | None = None
        if omit is not None and not (isinstance(omit, tuple | list) and not omit):
            self._watch(omit)

    def _watch(self, omit: object) -> None:
        from farpickle._explain.omissions import Omissions

        self._omissions = Omissions(self.root, omit)
        self.omitted_ids = self._omissions.ids
        self.omitted_types = self._omissions.types

    @property
    def _finder(self) -> PathFinder:
        # Not a cached_property: on Python 3.11 its lock may be held by another thread at a fork.
        if self._made_finder is None:
            self._made_finder = PathFinder(self.root, self.name)
        return self._made_finder

    # ---- For recipes: see Context ----

    @property
    def path(self) -> str:
        return messages.printable(self._finder.text_of(self._node))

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
            from farpickle._explain.rehearsal import objects_written

            twin = self._for_rehearsal()
            self._held, self._asked = objects_written(twin), twin._asked
        return id(obj) in self._held

    def shares(self, obj: object) -> bool:
        if self.is_rehearsal:
            self._asked.setdefault(id(obj), []).append(obj)
            return False
        return self.holds(obj) or len(self._asked.get(id(obj), ())) > 1

    def _for_rehearsal(self) -> Findings:
        """Findings that decide as these do, and report nothing."""
        twin = copy.copy(self)
        Findings.__init__(
            twin, self.root, self.protocol, self.by_value, self.rebuild, False, (), self.purpose
        )
        vars(twin).update(
            is_rehearsal=True, _omissions=self._omissions, _held={}, heavy=None, finish=lambda: None
        )
        return twin

    def warn(self, text: str) -> None:
        self._differences.append((self._node, text, ""))

    def reopens(self, what: str, reduce_value: Any, folder: str | None = None) -> Any:
        return reduce_value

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
        value = self.apply(node, lambda obj, context: _recipes.fallback(obj, error, context))
        if value is not NotImplemented:
            return value
        self._blame(node, error)
        return None

    def substitute(self, node: Node, is_argument: bool) -> Omitted | None:
        """The placeholder to write instead, or None if the object stays after all."""
        return self._omissions.placeholder(node, is_argument, self._finder) if self._omissions else None

    def source_of(self, node: Node, code: CodeType) -> bytes | None:
        from farpickle._source import finding

        self._node = node
        namespace = node[1].__globals__ if type(node[1]) is FunctionType else None
        source = finding.source_of(code, namespace, self.cache.setdefault(finding, {}))
        if source is None:
            self.warn(
                f"The source of {code.co_qualname} is missing, or is not what is running (edited since, or "
                "rewritten on import). Only this version of Python can load it."
            )
        return source

    def travelling(self, node: Node, question: tuple[Any, ...]) -> object:
        """The value of a definition's global or attribute, or what stands in for one that cannot travel."""
        from farpickle._code import stand_ins

        self._node = node
        label, value, *hooks = question
        if hooks:
            self.users_hooks = dict(
                zip(("persistent_id", "reducer_override", "dispatch_table"), hooks, strict=True)
            )
        return stand_ins.travelling(label, value, self)

    def module_contents(self, node: Node, contents: dict[str, Any]) -> dict[str, Any]:
        """Of a module that goes by value only in case the receiver cannot import it."""
        return {name: self.travelling(node, (name, value)) for name, value in contents.items()}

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

    # ---- Culprits ----

    def _refuse(self, node: Node, reason: str, what_to_do: str) -> None:
        self._culprits.setdefault(id(node[1]), (node, reason, what_to_do))

    def _blame(self, node: Node, error: BaseException) -> None:
        if self._first_error is None:
            self._first_error = error
        if isinstance(error, Exception):
            self._kinds_raised[type(error)] = None
        kind = type(node[1])
        owners = advice.owners_of(error)
        if self._kept_error is None and self._keeps_its_type(kind, error, owners):
            self._kept_error = error
        if "user" not in owners and id(kind) not in self._kinds and (known := known_kind(kind)):
            self._kinds[id(kind)] = known
        known = None if "user" in owners else self._kinds.get(id(kind))
        self._refuse(node, *(known or advice.reason_and_advice(error, owners)))

    def _keeps_its_type(self, kind: type, error: BaseException, owners: set[str]) -> bool:
        if "user" in owners:
            return True
        if advice.is_objection(error):
            return False
        is_strict = not (self.by_value or self.rebuild)
        return is_strict or ("library" in owners and not known_kind(kind))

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
        # The send has failed anyway, so reducers may run again.
        return messages.located(self._culprits.values(), PathFinder(self.root, self.name, self.protocol))

    def _error(self) -> BaseException:
        found = self._located_culprits()
        text = f"{messages.objects(len(found))} cannot be sent\n{messages.listing(found)}"
        if self._kept_error is not None and passwords.make_printable(self._kept_error):
            self._kept_error.add_note(text)
            return self._kept_error
        error = refusal(self._kinds_raised, text, [finding.as_problem() for finding in found])
        first = self._first_error
        if first is not None and first.__traceback__ and passwords.make_printable(first):
            error.__cause__ = first
        return error

    def _warning(self) -> str:
        notes = self._differences
        heading = f"{messages.objects(len({id(note[0][1]) for note in notes}))} will differ on arrival"
        if len(notes) <= _MOST_LOCATED_WARNINGS:
            return f"{heading}\n{messages.listing(messages.located(notes, self._finder))}"
        kinds: dict[tuple[int, str], list[Note]] = {}
        for note in notes:
            kinds.setdefault((id(type(note[0][1])), note[1]), []).append(note)
        chosen = [note for alike in kinds.values() for note in alike[:_EXAMPLES_OF_A_KIND]][:_MOST_EXAMPLES]
        return f"{heading}\n{messages.examples(messages.located(chosen, self._finder), len(notes))}"
