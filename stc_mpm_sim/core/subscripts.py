"""Edit Warp's C++ so that the solver's kernels index their arrays with less work on the CPU.

Warp reads an array's shape and all its strides for each subscript, to count a negative one from the end. The solver
never means that, though it may read at `NONE` and drop the result, so a negative subscript gives the first element.
Its arrays are all contiguous along their last axis.
"""

import re

_SOLVER_STRUCT = re.compile(r"^struct (?:Grid|Edges)_", re.MULTILINE)
LAST_INCLUDE = '#include "deterministic.h"\n'
_SUBSCRIPTS = """
namespace direct {
inline wp::int64 least_zero(int subscript) { return (unsigned)wp::max(subscript, 0); }
template <int axis, typename T> inline T* along(T* start, const int*, int last) { return start + least_zero(last); }
template <int axis, typename T, typename... Rest>
inline T* along(T* start, const int* strides, int first, int second, Rest... rest) {
    return along<axis + 1>((T*)((char*)start + least_zero(first) * strides[axis]), strides, second, rest...);
}
template <typename T, typename... Subscripts> inline T* address(const wp::array_t<T>& array, Subscripts... subscripts) {
    return along<0>(array.data, array.strides, subscripts...);
}
}
"""
_STORE = re.compile(r"wp::array_store\((.*), (var_\w+)\);")


def subscript_directly(source: str) -> str:
    """Return the source of a module, changed only if it is one of the solver's."""
    if not _SOLVER_STRUCT.search(source):
        return source
    source = _STORE.sub(r"*wp::address(\1) = \2;", source).replace("wp::address(", "direct::address(")
    return source.replace(LAST_INCLUDE, LAST_INCLUDE + _SUBSCRIPTS)
