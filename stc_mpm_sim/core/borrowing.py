"""Edit Warp's C++ so that functions refer to the arrays, and structs of arrays, that they only read.

Warp copies every argument, and `Model` and `State` have kilobytes. Clang spends a third of its time undoing those
copies, and those that it leaves cost time in each call. Writing to an array's elements leaves its address and shape as
they were, so it counts as a read. Whatever has a use that is not known to be a read is still copied.
"""

import re
from collections import Counter, defaultdict
from functools import partial

_STRUCT = re.compile(r"^struct (\w+)\n\{\n([^{]*)", re.MULTILINE)
_FUNCTION = re.compile(r"^static [^\n(]*\b(?!adj_)\w+\(\n(?:.*\n)*?\}$", re.MULTILINE)
_CUDA_CALL = re.compile(r"static (?=.*WP_NOINLINE).*CUDA_CALLABLE")  # of a function that is not inlined
_KERNEL = re.compile(r"^static (?=void \w+_cpu_kernel_forward\()", re.MULTILINE)
_ARGUMENT = re.compile(r"^    (\w+|wp::array_t<.*>) (var_\w+)(?=[,)]$| = _wp_args->)", re.MULTILINE)
_LOCAL_ARRAY = re.compile(r"^    wp::array_t<.*>\*? (var_\d+);$", re.MULTILINE)  # or a pointer to one
_VARIABLE = re.compile(r"\bvar_\w+")
# A pointer to a field: `var_2 = &((var_model).volume);`, or through another, `var_3 = &(var_2->shape);`.
_FIELD = re.compile(r"(var_\d+) = &\(\(?(var_\w+)(?:\)?\.|->)\w+\);")
_LOAD = re.compile(r"(var_\d+) = wp::load\((var_\d+)\);")
_INDEX = re.compile(r"wp::index\(\*\((var_\d+)\),")  # of an array or, to change it, of a vector
_ELEMENT = re.compile(r"wp::(?:(?:address|view|array_store|atomic_\w+)\(\(?|load\(var_\d+, )(var_\w+)(?:\)\.\w+)?,")
# Of a generated function, which is no built-in. An argument that it may change has `&` before it.
_CALL = re.compile(r"^ +(?:var_\d+ = )?\w+\(((?:var_\w+(?:, )?)+)\);$", re.MULTILINE)


def borrow_arguments(source: str) -> str:
    """Return the source of a module with the same meaning and the same number of lines."""
    holders = {name for name, fields in _STRUCT.findall(source) if "wp::array_t<" in fields}
    source = _FUNCTION.sub(partial(_borrow_in_function, holders), source)
    source = source.replace("auto args = *_wp_args;", "auto& args = *_wp_args;")  # no kernel changes them in place
    source = source.replace(" *_wp_args)", " *__restrict _wp_args)")
    return _KERNEL.sub("static __attribute__((always_inline)) ", source)  # or it is optimised before and after that


def _borrow_in_function(holders: set[str], function: re.Match[str]) -> str:
    code = function[0]
    if _CUDA_CALL.match(code):  # an address in `Model` would make each thread copy all of it to its stack
        return code
    uses, arrays, loads = Counter(_VARIABLE.findall(code)), set(_LOCAL_ARRAY.findall(code)), _LOAD.findall(code)
    reads = Counter(pointer for _, pointer in loads) + Counter(_ELEMENT.findall(code))
    reads.update(pointer for pointer in _INDEX.findall(code) if pointer in arrays)
    reads.update(name for arguments in _CALL.findall(code) for name in arguments.split(", "))
    fields = defaultdict(list)
    for pointer, owner in _FIELD.findall(code):
        fields[owner].append(pointer)

    def is_only_read(name: str, definitions: int = 2) -> bool:
        """A local is named twice to define it, since it is declared and then set."""
        return uses[name] == definitions + reads[name] + len(fields[name]) and all(map(is_only_read, fields[name]))

    borrowed = {
        name
        for kind, name in _ARGUMENT.findall(code)
        if (kind in holders or kind.startswith("wp::array_t<")) and is_only_read(name, definitions=1)
    }
    # Each use of a struct's array copies it into a local, in whose place the pointer to the field will do.
    steady = {pointer for name in borrowed for pointer in fields[name]}
    spare = {name: pointer for name, pointer in loads if name in arrays and pointer in steady and is_only_read(name)}
    code = _ARGUMENT.sub(lambda found: f"    {found[1]}& {found[2]}" if found[2] in borrowed else found[0], code)
    for needless in (_LOCAL_ARRAY, _LOAD):
        code = needless.sub(lambda found: "" if found[1] in spare else found[0], code)
    return _VARIABLE.sub(lambda found: f"(*{spare[found[0]]})" if found[0] in spare else found[0], code)
