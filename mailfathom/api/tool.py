"""What makes a function both a method of `Mailbox` and a tool for assistants."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, ParamSpec, Protocol, Self, TypeVar, overload

from pydantic import TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from mailfathom.api.context import Context
from mailfathom.api.errors import plain_errors
from mailfathom.model.errors import Refused
from mailfathom.model.validation import explain, unknown

Arguments = ParamSpec("Arguments")
Request = TypeVar("Request")
Result = TypeVar("Result")

Permission = Literal["drafts", "tags", "export"]


@dataclass(frozen=True)
class Effects:
    """What a tool may do besides reading."""

    needs: Permission | None = None  # A server offers it only with this `--allow-…` flag.
    is_read_only: bool = True
    may_reach_server: bool = False
    is_destructive: bool = False
    is_idempotent: bool = True


READS = Effects()


class _HasContext(Protocol):
    _context: Context


class Tool(Generic[Arguments, Result]):
    """As an attribute of `Mailbox`, it is a method that takes the fields of its request."""

    def __init__(
        self,
        request_type: Callable[Arguments, Request],
        function: Callable[[Context, Request], Result],
        effects: Effects,
        fixed_for_assistants: Mapping[str, object],
        if_concise: Mapping[str, object],
    ) -> None:
        self._request_type: Any = request_type
        self.run: Callable[[Context, Any], Result] = function  # One tool calls another by this.
        self._fixed, self._fixed_if_concise = fixed_for_assistants, if_concise
        self.effects, self.name = effects, function.__name__
        self.description = " ".join((function.__doc__ or "").split())

    @overload
    def __get__(self, mailbox: None, owner: type) -> Self: ...
    @overload
    def __get__(self, mailbox: _HasContext, owner: type) -> Callable[Arguments, Result]: ...
    def __get__(self, mailbox: _HasContext | None, owner: type) -> object:
        if mailbox is None:
            return self

        def method(*positional: Any, **named: Any) -> Result:
            names = {name: name for name in self._fields}
            return self._checked_run(mailbox._context, positional, named, names)

        method.__name__, method.__doc__ = self.name, self.description
        return method

    def call(
        self, mailbox: _HasContext, arguments: Mapping[str, Any], is_concise: bool = False
    ) -> Result:
        """Run the tool with arguments as they come in JSON, under their names in the protocol."""
        fixed = {**self._fixed, **self._fixed_if_concise} if is_concise else self._fixed
        return self._checked_run(mailbox._context, (), arguments, self._json_names, fixed)

    def json_schema(self) -> dict[str, Any]:
        """Return the schema of the arguments that `call` takes."""
        schema = TypeAdapter(self._request_type).json_schema()
        by_field, required = schema["properties"], schema.get("required", ())
        schema["properties"] = {name: by_field[field] for name, field in self._json_names.items()}
        schema["required"] = [name for name, field in self._json_names.items() if field in required]
        return schema

    @property
    def _fields(self) -> dict[str, Any]:
        return dict(self._request_type.__pydantic_fields__)

    @cached_property
    def _json_names(self) -> dict[str, str]:
        """Return for each name in the protocol the field that it stands for."""
        return {
            field.serialization_alias or to_camel(name): name
            for name, field in self._fields.items()
            if name not in self._fixed
        }

    def _checked_run(
        self,
        context: Context,
        positional: tuple[Any, ...],
        named: Mapping[str, Any],
        names: Mapping[str, str],
        fixed: Mapping[str, object] = {},
    ) -> Result:
        values, fields = dict(fixed), self._fields
        for name, value in named.items():
            if name not in names:
                raise Refused(unknown(name, names, "argument"))
            # Null and the empty string mean "not given", and to JSON Schema 5.0 is an integer.
            if value not in (None, "") or fields[names[name]].is_required():
                is_whole = isinstance(value, float) and value.is_integer()
                values[names[name]] = int(value) if is_whole else value
        try:
            request = self._request_type(*positional, **values)
        except ValidationError as error:
            spelling: dict[object, str] = {field: name for name, field in names.items()}
            spelling.update(enumerate(name for name, f in fields.items() if f.kw_only is False))
            raise Refused(explain(error, self._request_type, "argument", spelling)) from None
        with plain_errors():
            return self.run(context, request)


def tool(
    request_type: Callable[Arguments, Request],
    effects: Effects = READS,
    if_concise: Mapping[str, object] = {},
    **fixed_for_assistants: object,
) -> Callable[[Callable[[Context, Request], Result]], Tool[Arguments, Result]]:
    """Declare a tool. Its function's name and docstring are what an assistant sees.

    A field that is named in `fixed_for_assistants` can be chosen only from Python. A concise
    answer has room for more, so `if_concise` may give such a field another value.
    """
    return lambda function: Tool(request_type, function, effects, fixed_for_assistants, if_concise)
