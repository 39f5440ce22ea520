"""What methods, models, data sets, splits and requests share: a name, options and capabilities."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

from bench.core.options import NoOptions, build, values_of

OptionsT = TypeVar("OptionsT")


class Declaring:
    """Says what it can do in class attributes, which are all that the harness reads."""

    #: The functions that each declaration is a promise about. In a subclass that replaces one of
    #: them, the declaration is None unless that subclass makes it again.
    promises: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for declaration, functions in cls.promises.items():
            members = (vars(each).keys() for each in cls.__mro__)
            if declaration not in next(own for own in members if own & {declaration, *functions}):
                setattr(cls, declaration, None)


class Plugin(Declaring, Generic[OptionsT]):
    """The registry finds a plugin by `name`; its docstring's first line describes it in `list`."""

    #: The name on the command line, and the prefix of the plugin's options.
    name: ClassVar[str] = ""
    #: The name in tables and figures, if it differs.
    label: ClassVar[str] = ""
    #: A dataclass.
    Options: ClassVar[type[Any]] = NoOptions

    def __init__(self, options: OptionsT | None = None) -> None:
        given = {} if options is None else values_of(options)
        self.options: OptionsT = build(self.Options, given, self.name)

    @classmethod
    def title(cls) -> str:
        """The name to show. A subclass with a name of its own does not inherit a label."""
        return str(vars(cls).get("label") or cls.name or cls.__name__)
