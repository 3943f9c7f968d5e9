"""Lists each public interface as lines of text. A release keeps its promise if it still has every recorded line."""

import ast
import inspect
import json
import re
import tempfile
from pathlib import Path

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

import sparsed
from support import BUILD, ROOT, SPARSED, Daemon, require_program, run, sparsectl


def _words(text):
    return " ".join(text.replace("*", " * ").split())


def _signature(returns, name, parameters):
    types = [re.sub(r"(?<=[\s*])\w+\s*(?=\[|$)", "", parameter.strip()) for parameter in parameters.split(",")]
    return f"{_words(returns)} {name}({', '.join(map(_words, types))})"


def _members(body):
    """The name and the type of each member, where one declaration may have several."""
    for declaration in body.split(";")[:-1]:
        base, declarators = re.fullmatch(r"\s*((?:const )?\w+)\s(.*)", declaration, re.DOTALL).groups()
        for declarator in declarators.split(","):
            before, name, after = re.fullmatch(r"(.*?)(\w+)(\[.*\])?", declarator.strip()).groups("")
            yield name, _words(f"{base} {before}{after}")


def _measures(header):
    """Pairs of a line's text and the C expression of its number."""
    for name in re.findall(r"\b(SPARSED_\w+) =", header):
        yield f"constant {name} is", name
    for body, struct in re.findall(r"typedef struct \{(.*?)\} (\w+);", header, re.DOTALL):
        members = dict(_members(body))
        yield f"{'options' if 'size' in members else 'struct'} {struct} has size", f"sizeof({struct})"
        for name, kind in members.items():
            if name != "reserved":
                yield f"member {struct}.{name} is {kind} at", f"offsetof({struct}, {name})"


def c_header():
    header = re.sub(r"/\*.*?\*/|^#[^\n]*", "", (ROOT / "client/sparsed.h").read_text(), flags=re.DOTALL | re.MULTILINE)
    functions = re.findall(r"(?:SPARSED_API|static inline) ([^(;]*?)(sparsed_\w+)\((.*?)\)", header, re.DOTALL)
    callbacks = re.findall(r"typedef (\w+) \(\*(\w+)\)\((.*?)\)", header, re.DOTALL)
    prints = "".join(f'printf("{text} %zu\\n", (size_t){number});' for text, number in _measures(header))
    with tempfile.TemporaryDirectory() as folder:
        source = f'#include <stdio.h>\n#include "client/sparsed.h"\nint main(void) {{ {prints} }}'
        run([require_program("cc"), "-I", ROOT, "-x", "c", "-", "-o", f"{folder}/measure"], input=source)
        yield from run([f"{folder}/measure"]).stdout.splitlines()
    yield from (f"function {_signature(*function)}" for function in functions)
    yield from (f"callback {_signature(*callback)}" for callback in callbacks)


def mpi_header():
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "client/mpi/sparsed_mpi.h").read_text(), flags=re.DOTALL)
    functions = re.findall(r"^([\w *]+?)(sparsed_mpi_\w+)\((.*?)\)", header, re.DOTALL | re.MULTILINE)
    return (_signature(*function) for function in functions)


def fortran():
    for module in sorted(ROOT.glob("client/fortran/*.F90")):
        for names in re.findall(r"^ *public :: (.*)", module.read_text(), re.MULTILINE):
            yield from (f"{module.stem} has {name}" for name in names.split(", "))


def petsc():
    for source in sorted(ROOT.glob("client/petsc/*.c")):
        yield from re.findall(r'"(-sparsed_\w+)"', source.read_text())


def symbols():
    library = BUILD / "lib/libsparsed.so"
    yield from re.findall(r"soname: \[.*\]", run([require_program("readelf"), "-d", library]).stdout)
    listing = run([require_program("nm"), "-D", "--defined-only", library]).stdout
    yield from re.findall(r"\bsparsed_\w+", listing)


def _schema_scope(prefix, messages, enums):
    for enum in enums:
        yield from (f"{prefix}{enum.name}.{value.name} = {value.number}" for value in enum.value)
    for message in messages:
        for field in message.field:
            label = "repeated " * (field.label == field.LABEL_REPEATED) + "oneof " * field.HasField("oneof_index")
            kind = field.type_name.removeprefix(".sparsed.") or FieldDescriptorProto.Type.Name(field.type)[5:].lower()
            yield f"{prefix}{message.name}.{field.name} = {field.number}: {label}{kind}"
        yield from _schema_scope(f"{prefix}{message.name}.", message.nested_type, message.enum_type)


def schema():
    file = FileDescriptorSet.FromString((BUILD / "tests/sparsed.desc").read_bytes()).file[0]
    return _schema_scope("", file.message_type, file.enum_type)


def _python_function(name, function):
    """One line for the required parameters, since none may be added, and one for each optional one."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name}({', '.join(p.name for p in named if p.default is p.empty)})"
    for position, p in enumerate(named):
        if p.default is not p.empty:
            yield f"{name} takes {p.name}={p.default!r}" + f" at {position}" * (p.kind != p.KEYWORD_ONLY)


def _python_class(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("sparsed")]
    bases = [base for base in kind.__mro__[1:] if base not in ours or base.__name__ in sparsed.__all__]
    yield from (
        f"{name} is a {base.__name__}" for base in bases if base.__name__ not in ("object", "Generic", "BaseException")
    )
    for base in ours:
        for member in {*vars(base), *getattr(base, "__annotations__", ())}:
            value = getattr(kind, member, None)
            if not member.startswith("_"):
                yield from _python_function(f"{name}.{member}", value) if callable(value) else [f"{name}.{member}"]


def python():
    for module, prefix in ((sparsed, ""), (sparsed.linalg, "linalg.")):
        for name in module.__all__:
            value = getattr(module, name)
            yield from (_python_class if inspect.isclass(value) else _python_function)(prefix + name, value)

    # It is read, since importing it needs PyTorch.
    tree = ast.parse((ROOT / "client/python/sparsed/torch.py").read_text())
    (solve,) = (node.args for node in tree.body if getattr(node, "name", "") == "solve")
    yield f"torch.solve({', '.join(parameter.arg for parameter in solve.args)})"
    yield from (f"torch.solve takes {parameter.arg}" for parameter in solve.kwonlyargs)


def flags():
    yield from (
        f"sparsed {flag}" for flag in re.findall(r"^  (--[\w-]+)", run([SPARSED, "--help"]).stdout, re.MULTILINE)
    )
    for command in sparsectl("--complete").stdout.split():
        yield from (f"sparsectl {command} {flag}" for flag in sparsectl("--complete", command).stdout.split())


def _json_fields(path, value):
    """What `details` holds depends on the method, and is not promised."""
    if isinstance(value, dict) and not path.endswith(".details"):
        for key, member in value.items():
            yield from _json_fields(f"{path}.{key}", member)
    elif isinstance(value, list):
        for member in value:
            yield from _json_fields(f"{path}[]", member)
    elif value is not None:
        yield path + ": " + {str: "string", bool: "boolean", dict: "object"}.get(type(value), "number")


JSON_COMMANDS = [
    "put a gen:poisson7:3",
    "info @a",
    "solve @a --out x.npy",
    "solve @a --method cg --pc none --max-iter 1",
    "spmv @a --x x.npy --out y.npy",
    "matmul @a @a --out c.mtx",
    "add @a @a --out c.mtx",
    "get a --out a.mtx",
    "update a a.mtx",
    "submit @a --key k",
    "wait k",
    "jobs",
    "ls",
    "save",
    "status",
    "ping",
    "keygen key.json",
    "rm missing",
]


def outputs():
    """The fields of sparsectl's JSON, its exit statuses, and the names of the metrics."""
    with tempfile.TemporaryDirectory() as folder, Daemon(1, "--state-dir", Path(folder, "s"), backend="cpu") as daemon:
        for command in JSON_COMMANDS:
            done = daemon.ctl(*command.split(), "--json", status=None, cwd=folder)
            yield f"sparsectl {command} exits with {done.returncode}"
            yield from _json_fields(command.split()[0], json.loads(done.stdout))
        yield from re.findall(r"^# (TYPE .*)", daemon.ctl("metrics").stdout, re.MULTILINE)


SURFACES = {
    surface.__name__: surface
    for surface in (c_header, mpi_header, fortran, petsc, symbols, schema, python, flags, outputs)
}
