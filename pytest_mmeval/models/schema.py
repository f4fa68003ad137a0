"""The `schema=` of `model.ask`: what the model is told of it, and whether a reply fits it."""

import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from pytest_mmeval.answers.json_values import UnreadableJson, read_json
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import one_line


class Schema:
    """A JSON Schema. If it was made from a pydantic `model`, a reply must pass that model's own validators too."""

    def __init__(self, definition: dict[str, Any], model: Any = None) -> None:
        import jsonschema
        import referencing

        self.definition, self._model = definition, model
        dialect = jsonschema.validators.validator_for(definition, default=jsonschema.Draft202012Validator)
        try:
            dialect.check_schema(definition)
        except jsonschema.SchemaError as error:
            raise SetupError(f"the schema is no valid JSON Schema: at {error.json_path}, {error.message}") from None
        if definition and dialect.VALIDATORS.keys().isdisjoint(definition):
            raise SetupError(
                f"the schema would let any reply pass, since none of its keys ({', '.join(definition)}) is a rule of "
                'JSON Schema. Write it as {"type": "object", "properties": {…}, "required": […]}.'
            )
        rules = {**dialect.VALIDATORS, "multipleOf": _multiple_of}
        if '"nullable": true' in json.dumps(definition):
            rules = _allowing_nullable(rules)
        dialect = jsonschema.validators.extend(dialect, rules)
        # At a `$ref` back to a `$schema`, jsonschema would return to that dialect's own rules.
        checked = {key: value for key, value in definition.items() if key != "$schema"}
        # With a registry of our own, a `$ref` is never fetched from the network.
        self._validator = dialect(checked, registry=referencing.Registry())

    @property
    def name(self) -> str:
        """Servers want one, of up to 64 plain characters."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", str(self.definition.get("title") or "answer"))[:64]

    @property
    def is_object(self) -> bool:
        return self.definition.get("type") == "object"

    @property
    def instruction(self) -> str:
        """For the prompt, since some servers ignore the request's own field for a schema."""
        return f"Reply with JSON alone that fits this JSON Schema:\n{json.dumps(self.definition, ensure_ascii=False)}"

    def read(self, text: str) -> Any:
        """The reply's JSON as it was written, with no defaults filled in. Raises UnreadableJson."""
        value = read_json(text, ignoring=self.definition)
        if value == self.definition:
            raise UnreadableJson("repeats the schema")
        if problem := self._breach_of_definition(value) or self._breach_of_model(value):
            raise UnreadableJson(f"does not fit the schema ({one_line(problem, 200)})")
        return value

    def _breach_of_definition(self, value: Any) -> str | None:
        import jsonschema
        import referencing.exceptions

        try:
            breach = jsonschema.exceptions.best_match(self._validator.iter_errors(value))
        except referencing.exceptions.Unresolvable as error:
            raise SetupError(f"the schema refers to {error.ref}, which it does not hold") from None
        return None if breach is None else f"at {breach.json_path}, {breach.message}"

    def _breach_of_model(self, value: Any) -> str | None:
        import pydantic

        try:
            if self._model:
                self._model.model_validate_json(json.dumps(value))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            return f"at {'.'.join(map(str, ['$', *first['loc']]))}, {first['msg']}"
        return None


def _multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Iterator[Exception]:
    """By the numbers as they were written. jsonschema divides floats, and finds that 19.99 is no multiple of 0.01."""
    import jsonschema

    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{value} is not a multiple of {step}")


def _allowing_nullable(rules: Mapping[str, Any]) -> dict[str, Any]:
    changed = dict(rules)
    if "oneOf" in rules:
        changed["oneOf"] = functools.partial(_one_of, rules)
    return {key: _unless_nullable(rule) for key, rule in changed.items()}


def _one_of(rules: Mapping[str, Any], validator: Any, branches: Any, value: Any, schema: Any) -> Any:
    """Several branches may be nullable, and a null then fits them all."""
    return rules["anyOf" if value is None else "oneOf"](validator, branches, value, schema)


def _unless_nullable(rule: Callable[..., Any]) -> Callable[..., Any]:
    """`"nullable": true` is OpenAPI's and Gemini's. JSON Schema ignores it, but a model that is shown it does not."""

    def check(validator: Any, wanted: Any, value: Any, schema: Any) -> Any:
        if value is None and schema.get("nullable") is True:
            return ()
        return rule(validator, wanted, value, schema)

    return check


def schema_from(given: Any) -> Schema:
    if isinstance(given, Mapping):
        return _of_definition(json.dumps(dict(given)))
    if isinstance(given, type) and hasattr(given, "model_json_schema"):
        return _of_model(given)
    raise TypeError(f"model.ask takes a pydantic model or a JSON Schema as `schema`, not {given!r:.80}")


@functools.lru_cache(maxsize=256)
def _of_definition(written: str) -> Schema:
    return Schema(json.loads(written))


@functools.lru_cache(maxsize=256)
def _of_model(model: Any) -> Schema:
    return Schema(model.model_json_schema(), model)
