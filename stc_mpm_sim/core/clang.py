"""Compile one Warp module for the CPU into Warp's kernel cache, from any thread.

Warp's own compile step parses its headers again for each thread and each set of flags. This one uses Warp's private
interface to do the same with less work, which is one reason that Warp is held to a minor version.
"""

import ctypes
import json
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import warp as wp
from warp._src import build, context

from stc_mpm_sim.core.borrowing import borrow_arguments
from stc_mpm_sim.core.extrema import inline_extrema
from stc_mpm_sim.core.subscripts import subscript_directly

FUSED = "-ffp-contract=fast"  # on the CPU, Warp fuses no multiplies and adds unless it is told to
UNSIGNED_ZEROS = "-fno-signed-zeros"  # so that it drops the sums with zero that Warp's matrices are full of
_FLOAT_FLAGS = (FUSED, UNSIGNED_ZEROS)  # like those for LLVM, they need no header of their own
# These spare the compiler work, and cost no speed. Clang's driver, which Warp goes without, would pass the first two.
_QUICKER = (
    "-discard-value-names",
    "-disable-llvm-verifier",
    "-disable-lifetime-markers",
    "-fpch-instantiate-templates",
    "-mllvm=-eagerly-invalidate-analyses=false",
    "-Wno-macro-redefined",
)
# Warp leaves these as calls into its library, one for each element in the `max` of a vector. Defined, they are inlined.
_FLOAT_TESTS = "".join(
    f'extern "C" inline int _wp_{test}(double x) {{ return __builtin_{test}(x); }}\n'
    for test in ("isnan", "isinf", "isfinite")
)
_NO_BFLOAT16 = "WP_NO_BFLOAT16"
_header_lock = threading.Lock()


@dataclass(frozen=True)
class _Settings:
    """What a precompiled header must share with the sources that use it."""

    flags: tuple[str, ...]
    debug: bool
    verify_fp: bool
    tiles_on_stack: bool
    optimization: int
    block_dim: int


def object_path(module: wp.Module, block_dim: int) -> Path:
    """Where Warp looks for a module's machine code."""
    name = module._get_compile_output_name(wp.get_device("cpu"), block_dim=block_dim)
    return Path(wp.config.kernel_cache_dir, module.get_module_identifier(block_dim), name)


def source_size(module: wp.Module, block_dim: int) -> int:
    """Characters of Python in a module's kernels and all that they call, which the time to compile roughly follows."""
    module.get_module_hash(block_dim)
    hasher = module.hashers[block_dim]
    return sum(len(part.adj.source) for part in (*hasher.get_unique_kernels(), *hasher.function_hashes))


def compile_module(module: wp.Module, block_dim: int) -> None:
    """The module's folder in the cache must exist. Its files appear there whole, the machine code last."""
    target = object_path(module, block_dim)
    options = module.resolved_options[block_dim] | {"output_arch": None}
    source, _, meta, _, _ = module._run_codegen(options, is_cpu=True)
    flags, common = options["cpu_compiler_flags"].split(), (wp.config.cpu_compiler_flags or "").split()
    added = [flag for flag in flags if flag in _FLOAT_FLAGS or (flag.startswith("-mllvm=") and flag not in common)]
    settings = _settings(options, [flag for flag in flags if flag not in added], source)
    source = inline_extrema(borrow_arguments(source)) + _FLOAT_TESTS
    if not settings.debug:  # whose subscripts check their bounds
        source = subscript_directly(source)
    with _header_lock:
        header = _precompiled_header(settings)
    own_flags = added + [f"-I{folder}" for folder in options["extra_cpu_include_dirs"]]
    with TemporaryDirectory(dir=target.parent) as staging:
        text, machine_code = Path(staging, f"{target.parent.name}.cpp"), Path(staging, target.name)
        described = Path(staging, module._get_meta_name(block_dim))
        text.write_text(source, encoding="utf-8")
        described.write_text(json.dumps(meta, sort_keys=True))
        _run_clang(text, machine_code, settings, [*own_flags, "-include-pch", str(header)], fuse=options["fuse_fp"])
        for written in (text, described, machine_code):
            written.replace(target.with_name(written.name))


def _settings(options: dict[str, Any], flags: list[str], source: str) -> _Settings:
    lean = [f"-D{_NO_BFLOAT16}="] if source.startswith(f"#define {_NO_BFLOAT16}") else []
    return _Settings(
        flags=(*flags, *_QUICKER, *lean),
        debug=options["mode"] == "debug",
        verify_fp=options["verify_fp"],
        tiles_on_stack=options["enable_tiles_in_stack_memory"],
        optimization=2 if options["optimization_level"] is None else options["optimization_level"],
        block_dim=options["block_dim"],
    )


@cache
def _precompiled_header(settings: _Settings) -> Path:
    """Warp's built-in functions, in a folder that Warp removes at exit. Compiling an empty file makes it."""
    empty = Path(mkdtemp(dir=context.runtime.get_clang_pch_dir()), "empty.cpp")
    empty.touch()
    _run_clang(empty, empty.with_suffix(".o"), settings, [], header_folder=bytes(empty.parent))
    (header,) = empty.parent.glob("*.pch")
    return header


def _run_clang(
    source: Path,
    output: Path,
    settings: _Settings,
    flags: list[str],
    *,
    fuse: bool = True,
    header_folder: bytes | None = None,
) -> None:
    """Other threads run meanwhile. Warp's `build_cpu` would split a flag whose path holds a space."""
    arguments = [flag.encode() for flag in (*settings.flags, *flags)]
    failed = context.runtime.llvm.wp_compile_cpp(
        source.read_bytes(),
        bytes(source),
        bytes(Path(build.warp_home, "native")),
        bytes(output),
        settings.debug,
        settings.verify_fp,
        fuse,
        settings.tiles_on_stack,
        (ctypes.c_char_p * (len(arguments) + 1))(*arguments, None),
        settings.optimization,
        False,  # verbose
        header_folder is not None,
        header_folder,
        settings.block_dim,
    )
    if failed:
        raise RuntimeError(f"Clang could not compile {source.name}; its messages are above")
