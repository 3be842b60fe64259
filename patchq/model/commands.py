"""A patchq command that a hint suggests, as its arguments."""

import shlex


class Command(tuple[str, ...]):
    """The arguments after `patchq`. `str()` gives a command line that is quoted for a shell."""

    __slots__ = ()

    def __new__(cls, *arguments: object) -> "Command":
        return super().__new__(cls, map(str, arguments))

    def __getnewargs__(self) -> tuple[str, ...]:
        return tuple(self)

    def __str__(self) -> str:
        return " ".join(["patchq", *(shlex.quote(word) if word else '""' for word in self)])
