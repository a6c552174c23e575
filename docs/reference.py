"""The API reference, from the docstrings."""

import importlib
import inspect
import re
import textwrap

PACKAGES = (
    "",
    ".nn",
    ".ops",
    ".transforms",
    ".datasets",
    ".models",
    ".testing",
    ".benchmark",
    ".plots",
)


def as_markdown(docstring):
    """From Google's style with Sphinx's roles."""
    text = re.sub(
        r"\.\. math::\n((?: +.*\n?)+)",
        lambda m: f"$$\n{textwrap.dedent(m[1]).strip()}\n$$\n",
        docstring,
    )
    text = re.sub(r":math:`([^`]+)`", lambda m: f"${' '.join(m[1].split())}$", text)
    text = re.sub(r":\w+:`(?:~[\w.]+\.)?([^`]+)`", r"`\1`", text).replace("``", "`")

    def section(match):
        body = textwrap.dedent(match[2])
        if match[1] in ("Args", "Attributes", "Raises"):
            body = re.sub(r"^([*\w]+)", r"- `\1`", body, flags=re.MULTILINE)
        return f"*{match[1]}*\n\n{body}"

    return re.sub(r"^(\w+):\n((?: +.*\n?)+)", section, text, flags=re.MULTILINE)


def entry(name, thing, level="###"):
    parameters = []
    for parameter in inspect.signature(thing).parameters.values():
        default = getattr(parameter.default, "__name__", repr(parameter.default))
        text = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        if parameter.kind == parameter.KEYWORD_ONLY and not any("*" in p for p in parameters):
            parameters.append("*")
        parameters.append(text + f"={default}" * (parameter.default is not parameter.empty))
    call = f"{name}({', '.join(p for p in parameters if p != 'self')})"
    return f"{level} {name}\n\n`{call}`\n\n{as_markdown(inspect.getdoc(thing))}\n"


def api():
    parts = []
    for package in PACKAGES:
        module = importlib.import_module(f"sessiongraph{package}")
        parts.append(f"## {module.__name__}\n")
        for name in getattr(module, "__all__", ["check_model"]):
            thing = getattr(module, name)
            if callable(thing) and name != "InputError":
                parts.append(entry(name, thing))
            if name in ("Recommender", "Model", "EmbeddingModel"):
                methods = ((n, m) for n, m in vars(thing).items() if inspect.isfunction(m))
                parts += [
                    entry(f"{name}.{n}", m, "####") for n, m in methods if n[0] != "_" and m.__doc__
                ]
    return "\n".join(parts)
