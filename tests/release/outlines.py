"""Outlines the command line and the HTTP API as plain text that reads well in a diff."""

import json
import re

import typer

from textkin import Settings

#: These keys of an OpenAPI document are wording, on which no client depends.
WORDING = {"title", "summary", "description", "tags", "examples"}


def _apps():
    """Reach both applications in this process, which saves starting one for each command."""
    from textkin.cli import app
    from textkin.web.app import create_app

    return app, create_app


def commands():
    """Return what `--help` says of every command, without Typer's layout or order of flags."""
    app, _ = _apps()
    return "\n".join(_command("textkin", typer.main.get_command(app), None))


def _command(name, command, parent):
    context = typer.Context(command, parent, name, **command.context_settings)
    yield f"{context.command_path}{' (hidden)' * command.hidden}: {' '.join(command.help.split())}"
    parameters = command.get_params(context)
    yield from (_parameter(p, context) for p in parameters if p.param_type_name == "argument")
    yield from sorted(_parameter(p, context) for p in parameters if p.param_type_name == "option")
    yield ""
    for child, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from _command(child, subcommand, context)


def _parameter(parameter, context):
    if parameter.param_type_name == "argument":
        names = [parameter.metavar or parameter.name.upper()]
    else:
        names = sorted(parameter.opts, key=len, reverse=True) + parameter.secondary_opts
        names += [] if parameter.is_flag else [parameter.metavar or "VALUE"]
    default = getattr(parameter.default, "value", parameter.default)
    shown, _ = parameter.get_help_record(context) or ("", "")
    choices = re.search(r"[\w-]+(\|[\w-]+)+", shown)
    facts = {
        "required": parameter.required,
        "repeats": parameter.multiple or parameter.nargs == -1,
        "hidden": parameter.hidden,
        f"default {default!r}": default is not None and default is not False,
        f"one of {choices and choices[0]}": choices,
        f"from {parameter.min}": parameter.min is not None,
        f"to {parameter.max}": parameter.max is not None,
    }
    notes = "".join(f" [{fact}]" for fact, holds in facts.items() if holds)
    return f"  {' '.join(names)}{notes}: {parameter.help or ''}".removesuffix(": ")


def http_api():
    """Return the OpenAPI document of a server that has a token, without names or wording."""
    _, create_app = _apps()
    return ApiOutline(create_app(Settings(token="a-token-for-the-outline")).openapi()).text()


class ApiOutline:
    """Lists the operations and then the objects, each named after the first place that uses it."""

    def __init__(self, document):
        self._document = document
        self._objects, self._enclosing = {}, []

    def text(self):
        lines = [
            f"security {json.dumps(self._document.get('security'))}",
            f"schemes {json.dumps(self._document['components'].get('securitySchemes'))}",
        ]
        for path, methods in sorted(self._document["paths"].items()):
            for method, operation in sorted(methods.items()):
                lines += ["", f"{method.upper()} {path} {operation['operationId']}"]
                lines += (f"  {line}" for line in self._operation(operation))
        for fields, name in sorted(self._objects.items(), key=lambda item: item[1]):
            lines += ["", name, *(f"  {field}" for field in fields)]
        return "\n".join(lines) + "\n"

    def _operation(self, operation):
        name = operation["operationId"]
        for given in sorted(operation.get("parameters", []), key=lambda p: (p["in"], p["name"])):
            spelt = self._type(given["schema"], f"{name}.{given['name']}")
            yield f"{given['in']} {given['name']}{_optional(given.get('required'))}: {spelt}"
        if body := operation.get("requestBody"):
            yield f"body{_optional(body.get('required'))}: {self._content(body, f'{name}.body')}"
        for status, response in sorted(operation["responses"].items()):
            yield f"{status}: {self._content(response, f'{name}.{status}')}"

    def _content(self, message, place):
        kinds = sorted(message.get("content", {}).items())
        spelt = (f"{kind} {self._type(media.get('schema', {}), place)}" for kind, media in kinds)
        return ", ".join(spelt) or "empty"

    def _type(self, schema, place):
        rest = {key: value for key, value in schema.items() if key not in WORDING}
        if "$ref" in rest:
            spelt = self._referred(rest.pop("$ref").split("/")[-1], place)
        elif "properties" in rest:
            return self._object(rest, place)
        elif choices := rest.pop("anyOf", None) or rest.pop("oneOf", None):
            spelt = f"({' | '.join(sorted(self._type(choice, place) for choice in choices))})"
        else:
            spelt = rest.pop("type", "any")
        return spelt + self._constraints(rest, place)

    def _referred(self, name, place):
        if name in self._enclosing:
            return "@itself"
        self._enclosing.append(name)
        spelt = self._type(self._document["components"]["schemas"][name], place)
        self._enclosing.pop()
        return spelt

    def _object(self, schema, place):
        required, properties = schema.pop("required", []), schema.pop("properties")
        fields = [
            f"{key}{_optional(key in required)}: {self._type(value, f'{place}.{key}')}"
            for key, value in sorted(properties.items())
        ]
        schema.pop("type")
        fields += [self._constraints(schema, place)] if schema else []
        name = f"@{place}"
        while name in self._objects.values():
            name += "'"
        return self._objects.setdefault(tuple(fields), name)

    def _constraints(self, schema, place):
        spelt = []
        for key, value in sorted(schema.items()):
            if key == "discriminator":
                spelt.append(f"{key}={value['propertyName']}")
            elif key == "prefixItems":
                spelt.append(f"{key}=[{', '.join(self._type(item, place) for item in value)}]")
            elif isinstance(value, dict) and key not in ("default", "const"):
                spelt.append(f"{key}={self._type(value, place)}")
            else:
                spelt.append(f"{key}={json.dumps(value, sort_keys=True)}")
        return f"<{', '.join(spelt)}>" if spelt else ""


def _optional(required):
    return "" if required else "?"
