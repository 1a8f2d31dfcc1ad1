"""Make a mesh's faces the boundary of its material: each face once, all pointing out of it, and none buried in it.

Editors draw a mesh the same with any of these faults, so users cannot see them.
"""

import numpy as np
import trimesh
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from stc_mpm_sim.geometry.mesh_queries import SignedDistance

HOLE_SHARE = 0.1  # of a shell's area: the most that its holes may span for it to count as closed
PROBES = 5000  # of a shell's vertices, and as many of its faces, which must lie in another for it to be nested


def repaired(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """A shell inside another is a cavity if the file turns the two opposite ways, and is dropped if it does not."""
    vertices = np.asarray(mesh.vertices)
    faces = _each_once(np.asarray(mesh.faces))
    faces, patches = _wound_alike(faces)
    faces = _turned_outward(vertices, faces, _closed_shells(vertices, faces, patches))
    solid = trimesh.Trimesh(vertices, faces, process=False)
    solid.remove_unreferenced_vertices()
    return solid


def _edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each side of each face, as (3n,): the vertex where it starts, where it ends, and its edge's number."""
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    _, edges = np.unique(np.minimum(start, end) * (faces.max() + 1) + np.maximum(start, end), return_inverse=True)
    return start, end, edges


def _junctions(faces: np.ndarray) -> int:
    """How many edges have over two faces."""
    return int((np.bincount(_edges(faces)[2]) > 2).sum())


def _components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return sparse.csgraph.connected_components(links, directed=False)[1]


def _flipped(faces: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.where(chosen[:, None], faces[:, ::-1], faces)


def _each_once(faces: np.ndarray) -> np.ndarray:
    """Two faces back to back are one of a double-sided surface, or none where they are a wall between two parts."""
    rising = np.sign(np.roll(faces, -1, axis=1) - faces)
    faces, turns = faces[rising.all(axis=1)], rising[rising.all(axis=1)].sum(axis=1)
    if not _junctions(faces):  # which saves a sound scan the search
        return faces
    _, first, copies = np.unique(np.sort(faces, axis=1), axis=0, return_index=True, return_inverse=True)
    once, one_sided = faces[np.sort(first)], faces[np.sort(first[np.bincount(copies, turns) != 0])]
    walls = len(once) / 2 < len(one_sided) < len(once) and _junctions(one_sided) < _junctions(once)
    return one_sided if walls else once


def _wound_alike(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch of neighbouring faces, wound as most of them are. Also returns each face's patch."""
    count, (start, _, edges) = len(faces), _edges(faces)
    shared = np.flatnonzero(np.bincount(edges)[edges] == 2)
    one, other = shared[np.argsort(edges[shared])].reshape(-1, 2).T
    # Node i is face i as it is, and node count + i is that face flipped. Links join those that agree.
    clash = count * (start[one] == start[other])
    one, other = one // 3, other // 3
    windings = _components(2 * count, np.r_[one, one + count], np.r_[other + clash, other + count - clash])
    kept, flipped = windings[:count], windings[count:]
    votes = np.bincount(kept, minlength=2 * count) + np.linspace(0, 0.5, 2 * count)  # which breaks ties
    return _flipped(faces, votes[flipped] > votes[kept]), np.minimum(kept, flipped)


def _closed_shells(vertices: np.ndarray, faces: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """Each face's shell, from 1 up. Open patches are all shell 0, since they may close a surface between them."""
    start, end, edges = _edges(faces)
    owners = np.repeat(patches.astype(np.int64), 3)
    _, sides, uses = np.unique(owners * len(edges) + edges, return_index=True, return_counts=True)
    rim = sides[uses == 1]
    # A rim of length L spans at most a circle's L²/4π.
    lengths = np.linalg.norm(vertices[start[rim]] - vertices[end[rim]], axis=1)
    loops = _components(len(vertices), start[rim], end[rim])[start[rim]]
    holes = np.bincount(owners[rim], lengths * np.bincount(loops, lengths)[loops], patches.max() + 1) / (4 * np.pi)
    closed = holes < HOLE_SHARE * np.bincount(patches, trimesh.triangles.area(vertices[faces]))
    return (np.cumsum(closed) * closed)[patches]


def _turned_outward(vertices: np.ndarray, faces: np.ndarray, shells: np.ndarray) -> np.ndarray:
    triangles = vertices[faces]
    members = ndimage.value_indices(shells)
    bounds = np.zeros((shells.max() + 1, 2, 3))
    for shell, own in members.items():
        bounds[shell] = triangles[own].min(axis=(0, 1)), triangles[own].max(axis=(0, 1))
    volumes = np.bincount(shells, np.linalg.det(triangles - bounds.mean(axis=1)[shells, None]))
    by_size = sorted(members, key=lambda shell: -abs(volumes[shell]))
    inverted = volumes < 0
    inverted[0] = inverted[by_size[0]]  # open patches have no inside of their own to go by
    faces = _flipped(faces, inverted[shells])
    hosts = _hosts(vertices, {shell: faces[members[shell]] for shell in by_size}, bounds)

    cavities, buried = np.zeros((2, len(volumes)), bool)
    for shell in by_size:
        host = hosts.get(shell)
        while host is not None and buried[host]:
            host = hosts[host]
        if host is not None and not cavities[host]:
            buried[shell] = inverted[shell] == inverted[host]
            cavities[shell] = not buried[shell]
    return _flipped(faces, cavities[shells])[~buried[shells]]


def _hosts(vertices: np.ndarray, shells: dict[int, np.ndarray], bounds: np.ndarray) -> dict[int, int]:
    """For each closed shell that lies inside others, the smallest of them. `shells` has their faces, largest first."""
    ranks = {shell: rank for rank, shell in enumerate(shells)}
    middles, hosts = KDTree(bounds.mean(axis=1)), {}
    for host in shells:
        (low, high), distance = bounds[host], None
        touching = 1e-4 * (high - low).max()
        for shell in middles.query_ball_point((low + high) / 2, (high - low).max() / 2, p=np.inf):
            within = (bounds[shell, 0] > low - touching).all() and (bounds[shell, 1] < high + touching).all()
            if shell and ranks[shell] > ranks[host] and within:
                probes = vertices[np.unique(shells[shell])], vertices[shells[shell]].mean(axis=1)
                points = np.concatenate([own[:: len(own) // PROBES + 1] for own in probes])
                distance = distance or SignedDistance(vertices, shells[host])
                if distance.at(points).max() < touching:
                    hosts[shell] = host
    return hosts
