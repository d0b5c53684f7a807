from types import TracebackType
from typing import Literal, final

@final
class Span:
    def __enter__(self) -> Span: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
        /,
    ) -> Literal[False]: ...

def span(name: str, /, **fields: object) -> Span: ...
def event(name: str, /, **fields: object) -> None: ...
