"""Compiles one Triton kernel to PTX, with no GPU: compile_triton.py REQUEST ANSWER

Both are JSON files in a scratch folder. The request is the Go package's Source, and the answer is its output.
"""

import ast
import copy
import dataclasses
import importlib
import importlib.util
import inspect
import json
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import NoReturn

NO_TRITON = 90
NEWEST_PTX = 92

if importlib.util.find_spec("triton") is None:
    sys.exit(NO_TRITON)

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import compiler as nvidia
from triton.compiler import ASTSource, CompiledKernel
from triton.runtime.jit import JITFunction


@dataclasses.dataclass
class Request:
    path: str
    name: str
    arch: str
    warps: int
    define: dict[str, str] = dataclasses.field(default_factory=dict)
    signature: dict[str, str] = dataclasses.field(default_factory=dict)
    include: list[str] = dataclasses.field(default_factory=list)


def refuse(message: str) -> NoReturn:
    sys.exit(message)


class TorchWithoutGPU:
    """An import hook. PyTorch defines its NVSHMEM functions only if it thinks that it can run them."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name == "torch.distributed._symmetric_memory._nvshmem_triton":
            vars(importlib.import_module("torch.utils._triton"))["has_triton"] = lambda: True
            vars(sys.modules["torch.distributed._symmetric_memory"])["is_nvshmem_available"] = lambda: True
        return None


def prepare(scratch: Path) -> None:
    os.environ["TRITON_CACHE_DIR"] = str(scratch / "cache")
    # Triton asks ptxas for its version, and conda puts ptxas beside Python.
    os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    # ptxas would refuse the calls that must stay undefined.
    nvidia.CUDABackend.make_cubin = lambda *_: b""
    # PyTorch's requires_nvshmem looks for this library, which is never linked here.
    (scratch / "libnvshmem_device.bc").touch()
    os.environ["NVSHMEM_LIB_DIR"] = str(scratch)
    sys.meta_path.insert(0, TorchWithoutGPU())


def load(path: Path, include: list[str]) -> ModuleType:
    """Imports the file, as a part of its package if it is in one."""
    root, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (root / "__init__.py").exists() and root != root.parent:
        parts.insert(0, root.name)
        root = root.parent
    sys.path[:1] = [str(root), *map(os.path.abspath, include)]
    sys.path.append(str(path.parent))
    name = ".".join(parts)
    if root != path.parent and len(parts) > 1:
        importlib.import_module(".".join(parts[:-1]))
        if name in sys.modules:
            return sys.modules[name]
    # Going by the path allows a file named like my.kernel.py, or like a module that is loaded already.
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        refuse(f"Python cannot import {path}")
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    run_top_level(path, vars(module))
    return module


def run_top_level(path: Path, scope: dict[str, object]) -> None:
    """Runs a file's statements, and goes on past those that fail: many ask for a GPU, import PyTorch or run a benchmark.

    What a failed statement may have set is left undefined, so a kernel that depends on it does not compile. What failed is
    printed, and is shown with that error.
    """
    tree = ast.parse(path.read_bytes(), str(path))
    set_by_calls = [name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names]
    futures = [s for s in tree.body if isinstance(s, ast.ImportFrom) and s.module == "__future__"]
    for statement in tree.body:
        for attempt in with_fewer_decorators(statement):
            try:
                exec(compile(ast.Module([*futures, attempt], []), str(path), "exec"), scope)  # noqa: S102
                break
            except (Exception, SystemExit) as error:  # noqa: BLE001
                print(f"{path.name}:{statement.lineno} was left out: {type(error).__name__}: {error}", file=sys.stderr)
        else:
            for name in [*names_set_by(statement), *set_by_calls]:
                scope.pop(name, None)


def with_fewer_decorators(statement: ast.stmt) -> Iterator[ast.stmt]:
    """Yields a statement, and then a kernel without the autotune or heuristics that stand above its jit."""
    yield statement
    if isinstance(statement, ast.FunctionDef):
        for index, decorator in enumerate(statement.decorator_list):
            if index > 0 and re.match(r"(\w+\.)*jit\b", ast.unparse(decorator)):
                bare = copy.copy(statement)
                bare.decorator_list = statement.decorator_list[index:]
                yield bare


def names_set_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.alias():
            yield node.asname or node.name
        case ast.Name(ctx=ast.Store()):
            yield node.id
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            yield from (inner.id for inner in ast.walk(node.value) if isinstance(inner, ast.Name))
        case _:
            for child in ast.iter_child_nodes(node):
                yield from names_set_by(child)


def unwrapped(value: object, depth: int = 8) -> JITFunction | None:
    """Looks through autotune, heuristics, requires_nvshmem and the like."""
    if isinstance(value, JITFunction):
        return value
    for field in ("fn", "jit_func", "__wrapped__"):
        inner = inspect.getattr_static(value, field, None)
        if inner is not None and depth > 0:
            return unwrapped(inner, depth - 1)
    return None


def find_kernel(module: ModuleType, request: Request) -> JITFunction:
    found = {name: kernel for name, value in vars(module).items() if (kernel := unwrapped(value)) is not None}
    if request.name in found:
        return found[request.name]
    own = [name for name, kernel in found.items() if kernel.fn.__module__ == module.__name__]
    if not request.name and len(own) == 1:
        return found[own[0]]
    if not own:
        refuse(f"{request.path} has no @triton.jit function at its top level")
    if request.name:
        refuse(f"{request.path} has no @triton.jit function {request.name}. It has: {', '.join(own)}")
    refuse(f"{request.path} has {len(own)} @triton.jit functions, so name one: {', '.join(own)}")


def constant(encoded: str) -> object:
    kind, _, text = encoded.partition(":")
    match kind:
        case "int":
            return int(text)
        case "float":
            return float(text)
        case "bool":
            return text == "1"
        case "str":
            dtype = getattr(tl, text[3:], None) if text.startswith("tl.") else None
            return dtype if isinstance(dtype, tl.dtype) else text
    return None


def typed_source(kernel: JITFunction, signature: dict[str, str], define: dict[str, object]) -> ASTSource:
    for name in [*signature, *define]:
        if name not in kernel.arg_names:
            refuse(f"{kernel.__name__} has no argument {name}. It has: {', '.join(kernel.arg_names)}")
    types: dict[str, str] = {}
    constants = dict(define)
    hints: dict[tuple[int], list[list[str | int]]] = {}
    for index, param in enumerate(kernel.params):
        name = param.name
        written = signature.get(name, "constexpr")
        types[name], colon, multiple = written.partition(":")
        if written == "constexpr":
            if name not in define and not (param.has_default and (param.is_constexpr or param.default is None)):
                where = "a value in define" if param.is_constexpr else 'a type in signature, such as "*fp32" or "i32"'
                refuse(f"the argument {name} of {kernel.__name__} needs {where}")
            constants.setdefault(name, param.default)
            continue
        if param.is_constexpr or name in define:
            refuse(f"the argument {name} of {kernel.__name__} is a constant, so it goes in define and not in signature")
        try:
            tl.str_to_ty(types[name], None)
            if colon:
                hints[(index,)] = [["tt.divisibility", {"1": 1, "2": 2, "4": 4, "8": 8, "16": 16}[multiple]]]
        except (LookupError, ValueError):
            refuse(
                f'the type of {name} is "{written}", and must be like "i32", "*fp16", "*fp16:16" or "tensordesc<fp16[64, 64]>"'
            )
    if kernel.is_gluon():
        gluon = importlib.import_module("triton.experimental.gluon._runtime")
        return gluon.GluonASTSource(kernel, types, constants, hints)
    return ASTSource(kernel, types, constants, hints)


def compile_kernel(kernel: JITFunction, request: Request) -> CompiledKernel:
    capability = int(request.arch.removeprefix("sm_").rstrip("af"))
    define = {name: constant(text) for name, text in request.define.items()}
    options: dict[str, object] = {
        "num_warps": request.warps,
        "debug": bool(kernel.debug),
        "ptx_version": min(NEWEST_PTX, nvidia.get_ptx_version_from_options(nvidia.CUDAOptions(), capability)),
    }
    # As at a launch, a keyword that is not an argument may be an option.
    for field in dataclasses.fields(nvidia.CUDAOptions):
        if field.name in define and field.name not in kernel.arg_names:
            options[field.name] = define.pop(field.name)
    source = typed_source(kernel, request.signature, define)
    return triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)


def libraries() -> list[dict[str, str]]:
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    installed += [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    labels = dict.fromkeys(installed, "<python>")
    labels[os.path.dirname(triton.__file__)] = "<triton>"
    labels[os.path.dirname(__file__)] = "<fencepost>"
    return [{"Folder": os.path.realpath(folder), "Label": label} for folder, label in labels.items()]


def main(request_path: Path, answer_path: Path) -> None:
    request = Request(**json.loads(request_path.read_bytes()))
    prepare(answer_path.parent)
    path = Path(os.path.abspath(request.path))
    # The file may read its command line as it is imported.
    sys.argv = [str(path)]
    compiled = compile_kernel(find_kernel(load(path, request.include), request), request)
    files = [inspect.getattr_static(module, "__file__", None) for module in list(sys.modules.values())]
    answer = {
        "PTX": compiled.asm["ptx"],
        "Compiler": f"Triton {triton.__version__}",
        "Entry": compiled.metadata.name,
        "Shared": compiled.metadata.shared,
        "Read": [file for file in files if isinstance(file, str) and file.endswith(".py") and os.path.isfile(file)],
        "Libraries": libraries(),
    }
    answer_path.write_text(json.dumps(answer))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
