"""Edit Warp's C++ so that the lesser or greater of two floats is one instruction on the CPU.

Warp passes over a NaN by comparisons of its own, in which Clang does not see `fmin` and `fmax`, so each takes six.
Those functions give the same results, but for the sign of a zero, and are what Warp calls on CUDA.
"""

import re

from stc_mpm_sim.core.subscripts import LAST_INCLUDE

_EXTREMUM = """
template <typename... Any> inline auto NAME(const Any&... any) { return wp::NAME(any...); }
inline float NAME(const float& a, const float& b) { return __builtin_fNAMEf(a, b); }
inline double NAME(const double& a, const double& b) { return __builtin_fNAME(a, b); }
template <unsigned size> inline auto NAME(const wp::vec_t<size, float>& a, const wp::vec_t<size, float>& b) {
    wp::vec_t<size, float> each;
    for (unsigned n = 0; n < size; ++n) each.c[n] = NAME(a.c[n], b.c[n]);
    return each;
}
template <unsigned size> inline float NAME(const wp::vec_t<size, float>& a) {
    float found = a.c[0];
    for (unsigned n = 1; n < size; ++n) found = NAME(found, a.c[n]);
    return found;
}
"""
_DEFINITIONS = f"""
namespace extrema {{{_EXTREMUM.replace("NAME", "min")}{_EXTREMUM.replace("NAME", "max")}
template <typename T> inline T clamp(const T& x, const T& low, const T& high) {{
    return extrema::min(extrema::max(low, x), high);
}}
}}
"""
_CALL = re.compile(r"(?<= = )wp::(?=(?:min|max|clamp)\(\(?\*?var_)")  # as Warp generates it


def inline_extrema(source: str) -> str:
    return _CALL.sub("extrema::", source).replace(LAST_INCLUDE, LAST_INCLUDE + _DEFINITIONS)
