"""The culprits and the warnings of one walk, and the error or the warning that they become."""

from farpickle import _text
from farpickle._errors import refusal
from farpickle._explain import advice, messages
from farpickle._explain.kinds import known_kind
from farpickle._explain.messages import Note
from farpickle._explain.paths import Node, PathFinder
from farpickle._notes import add_note

_MOST_LOCATED_WARNINGS = 1000  # a send that succeeds should not pay for more paths than this
_EXAMPLES_OF_A_KIND = 3
_MOST_EXAMPLES = 30


class Ledger:
    """Paths are worked out only when they are needed."""

    name = "obj"  # of the root, in paths
    verb = "sent"

    def __init__(self, root: object, protocol: int, by_value: bool, rebuild: bool) -> None:
        self.root = root
        self.protocol = protocol
        self.by_value = by_value
        self.rebuild = rebuild
        self._made_finder: PathFinder | None = None
        self._culprits: dict[int, Note] = {}
        self._differences: list[Note] = []
        self._kinds: dict[int, tuple[str, str]] = {}
        self._kinds_raised: dict[type[Exception], None] = {}
        self._first_error: BaseException | None = None
        self._kept_error: BaseException | None = None

    @property
    def _finder(self) -> PathFinder:
        # Not a cached_property: on Python 3.11 its lock may be held by another thread at a fork.
        if self._made_finder is None:
            self._made_finder = PathFinder(self.root, self.name)
        return self._made_finder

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

    def _located_culprits(self) -> list[messages.Finding]:
        # The send has failed anyway, so reducers may run again.
        from farpickle._explain import holders, teaching

        finder = PathFinder(self.root, self.name, self.protocol)
        notes = holders.at_their_holders(list(self._culprits.values()), finder)
        return messages.located(teaching.with_lessons(notes, self.attributes_would_travel), finder)

    def attributes_would_travel(self, obj: object) -> bool:
        raise NotImplementedError

    def _error(self) -> BaseException:
        found = self._located_culprits()
        text = f"{messages.objects(len(found))} cannot be {self.verb}\n{messages.listing(found)}"
        if self._kept_error is not None and _text.make_printable(self._kept_error):
            add_note(self._kept_error, text)
            return self._kept_error
        error = refusal(self._kinds_raised, text, [finding.as_problem() for finding in found])
        first = self._first_error
        if first is not None and first.__traceback__ and _text.make_printable(first):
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
