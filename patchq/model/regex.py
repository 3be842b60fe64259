"""Regular expressions that are compiled at first use.

Compiling is a large part of a short command's start-up, and most commands use few of the patterns.
"""

import re
from typing import AnyStr, cast


class _LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self._pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        value = getattr(re.compile(self._pattern, self._flags), name)
        setattr(self, name, value)  # so that later uses cost nothing extra
        return value


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, for a module's constant. Use its methods, as `re.sub` would refuse it."""
    return cast("re.Pattern[AnyStr]", _LazyPattern(pattern, flags))
