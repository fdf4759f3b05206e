#!/usr/bin/env python3
"""Holds what the forge stand-ins were asked, and what they answered, to an OpenAPI description.

    STAND_IN_TRAFFIC=$PWD/traffic cargo test --workspace forges::
    tests/check-stand-ins.py traffic GitHub DESCRIPTION.json

An answer may leave fields out. Whatever it has must be described, with that type.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}


class Description:
    def __init__(self, path: str) -> None:
        self.document = json.loads(Path(path).read_text())

    def resolved(self, node: Any) -> Any:
        while "$ref" in node:
            target = self.document
            for key in node["$ref"].split("/")[1:]:
                target = target[key]
            node = target
        return node

    def operation(self, method: str, path: str) -> tuple[str, Any] | None:
        """Of several templates that fit, the one with the fewest variables is taken."""
        for template in sorted(self.document["paths"], key=lambda it: it.count("{")):
            literals = re.split(r"\{.*?\}", template.removeprefix("/api/v4"))
            variable = ".+" if template.endswith("/git/refs/{ref}") else "[^/]+"
            pattern = variable.join(map(re.escape, literals))
            found = self.document["paths"][template].get(method.lower())
            if found and re.fullmatch(pattern, path):
                return template, found
        return None

    def schema(self, holder: Any) -> Any:
        holder = self.resolved(holder)
        return holder.get("content", {}).get("application/json", holder).get("schema")

    def mistakes(self, schema: Any, value: Any, place: str, is_whole: bool) -> Iterator[str]:
        schema = self.resolved(schema)
        if value is None:
            return
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            choices = [it for it in choices if it.get("type") != "null"]
            yield from min(
                (list(self.mistakes(it, value, place, is_whole)) for it in choices), key=len
            )
            return
        for part in schema.get("allOf", []):
            part = self.resolved(part)
            known = {**schema.get("properties", {}), **part.get("properties", {})}
            schema = {**schema, **part, "properties": known}
        if not isinstance(value, TYPES.get(str(schema.get("type")), object)):
            yield f"{place} should be {schema['type']}"
        elif value not in schema.get("enum", [schema.get("const", value)]):
            yield f"{place} cannot be {value!r}"
        elif isinstance(value, list):
            for item in value:
                yield from self.mistakes(schema.get("items", {}), item, f"{place}[]", is_whole)
        elif isinstance(value, dict) and schema.get("properties"):
            missing = set(schema.get("required", [])) - set(value) if is_whole else set()
            yield from (f"{place} lacks {key}" for key in missing)
            for key, item in value.items():
                if key not in schema["properties"]:
                    yield f"{place}.{key} is not described"
                else:
                    field = schema["properties"][key]
                    yield from self.mistakes(field, item, f"{place}.{key}", is_whole)

    def check(self, operation: Any, exchange: Any) -> Iterator[str]:
        parameters = [self.resolved(it) for it in operation.get("parameters", [])]
        names = {it["name"] for it in parameters}
        yield from (f"?{key} is not described" for key in exchange["query"] if key not in names)
        in_body = [it for it in parameters if it["in"] == "body"]
        if body := self.schema(operation.get("requestBody") or next(iter(in_body), {})):
            yield from self.mistakes(body, exchange["body"], "request", is_whole=True)
        response = operation["responses"].get(str(exchange["status"]))
        if response is None:
            yield f"the status {exchange['status']} is not described"
        elif answer := self.schema(response):
            yield from self.mistakes(answer, exchange["answer"], "answer", is_whole=False)


def main(traffic: str, forge: str, description_file: str) -> int:
    description = Description(description_file)
    routes: set[str] = set()
    mistakes: set[str] = set()
    for line in set(Path(traffic).read_text().splitlines()):
        exchange = json.loads(line)
        method, path = exchange["method"], "/" + "/".join(exchange["path"])
        if exchange["forge"] != forge or exchange["status"] >= 300 or path == "/graphql":
            continue
        template, operation = description.operation(method, path) or (path, None)
        routes.add(f"{method} {template}")
        found = description.check(operation, exchange) if operation else ["it is not described"]
        mistakes.update(f"{method} {template}: {mistake}" for mistake in found)
    print(*sorted(mistakes), f"{len(routes)} routes, {len(mistakes)} differences", sep="\n")
    return int(bool(mistakes) or not routes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
