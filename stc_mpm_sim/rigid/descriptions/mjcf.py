"""Read an MJCF, and leave only the robot in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import mujoco
import numpy as np

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.rigid.descriptions.geoms import COLLISION_GROUP, DEFAULT_RGBA, HIDDEN_GROUP, VISUAL_GROUP
from stc_mpm_sim.rigid.descriptions.mesh_files import fill_mesh, joined, read_surfaces, thickened
from stc_mpm_sim.rigid.descriptions.packages import MeshFinder

NATIVE_MESHES = (".obj", ".msh")  # MuJoCo reads these with their normals and texture coordinates


def read_mjcf(path: Path, text: str, finder: MeshFinder) -> mujoco.MjSpec:
    """`text` is the file's, which MuJoCo reads only as UTF-8 and under a name that ends in .xml."""
    alias = str(path.with_suffix(".xml"))
    spec = mujoco.MjSpec.from_file(alias, include={alias: text.encode()})
    for part in (spec, *spec.bodies):
        part.compiler.fusestatic = part.compiler.discardvisual = False
    if len(spec.bodies) == 1:
        raise InputError("it has no <body>; give the file that holds the robot, or one that includes it")
    if spec.strippath:
        _strip_paths(spec)
    _name_parts(spec)
    _check_joints(spec)
    _drop_scenery(spec)
    model = _compile(spec, finder)
    _fix_inertias(spec, model)
    _sort_geoms(spec, model)
    return spec


def _strip_paths(spec: mujoco.MjSpec) -> None:
    """MuJoCo would strip the full paths that the meshes are given."""
    for asset in (*spec.meshes, *spec.textures):
        asset.file = PureWindowsPath(asset.file).name
    spec.strippath = False


def _name_parts(spec: mujoco.MjSpec) -> None:
    for parts, kind in ((spec.bodies, "body"), (spec.joints, "joint"), (spec.meshes, "mesh")):
        taken = {part.name for part in parts}
        for index, part in enumerate(parts):
            if not part.name:
                name = f"{part.parent.name}_joint" if kind == "joint" else f"{kind}_{index}"
                while name in taken:
                    name += "_"
                part.name = name
                taken.add(name)


def _check_joints(spec: mujoco.MjSpec) -> None:
    for joint in spec.joints:
        if joint.type == mujoco.mjtJoint.mjJNT_FREE:
            raise InputError(
                f"body {joint.parent.name!r} has the free joint {joint.name!r}; remove the joint if that is the "
                "robot's base, and the body if it is a loose object, which can be a tool of the task"
            )
        if joint.type == mujoco.mjtJoint.mjJNT_BALL:
            raise InputError(f"joint {joint.name!r} is a ball joint; write it as three hinges")


def _drop_scenery(spec: mujoco.MjSpec) -> None:
    """A scene's floor, lights and sky, and the assets that only they use."""
    world = spec.worldbody
    dropped = {geom.name for geom in world.geoms}
    meshes = {geom.meshname for geom in world.geoms}
    pairs = [pair for pair in spec.pairs if dropped & {pair.geomname1, pair.geomname2}]
    for part in (*pairs, *world.geoms, *world.lights, *world.cameras):
        spec.delete(part)
    meshes -= {geom.meshname for geom in spec.geoms}
    _keep_only(spec, spec.meshes, {mesh.name for mesh in spec.meshes} - meshes)
    _keep_only(spec, spec.hfields, {geom.hfieldname for geom in spec.geoms})
    users = (*spec.geoms, *spec.sites, *spec.tendons, *spec.meshes, *spec.skins, *spec.flexes)
    _keep_only(spec, spec.materials, {part.material for part in users})
    _keep_only(spec, spec.textures, {texture for material in spec.materials for texture in material.textures})


def _keep_only(spec: mujoco.MjSpec, assets: list, names: set[str]) -> None:
    for asset in assets:
        if not asset.name or asset.name not in names:
            spec.delete(asset)


def _compile(spec: mujoco.MjSpec, finder: MeshFinder) -> mujoco.MjModel:
    # Only MuJoCo knows the folder of a model that the file attaches, so those meshes are left to it.
    meshes = [mesh for mesh in spec.meshes if mesh.file and mesh.compiler is spec.compiler]
    for mesh in meshes:
        with _naming(spec, mesh):
            _resolve_mesh(mesh, finder)
    try:
        return spec.compile()
    except ValueError:
        for mesh in (mesh for mesh in meshes if mesh.file):  # MuJoCo does not name a file that it cannot read
            with _naming(spec, mesh):
                if not mesh.file.endswith(".msh"):
                    read_surfaces(Path(mesh.file), mesh.scale.tolist())
        raise


@contextmanager
def _naming(spec: mujoco.MjSpec, mesh: mujoco.MjsMesh) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        owner = next((f" of body {geom.parent.name!r}" for geom in spec.geoms if geom.meshname == mesh.name), "")
        raise InputError(f"the mesh {mesh.name!r}{owner}: {error}") from error


def _resolve_mesh(mesh: mujoco.MjsMesh, finder: MeshFinder) -> None:
    file = finder.find(mesh.file, mesh.compiler.meshdir)
    if file.suffix.lower() in NATIVE_MESHES:
        mesh.file = str(file)
    elif surfaces := read_surfaces(file, mesh.scale.tolist()):
        fill_mesh(mesh, thickened(joined(surfaces)).scaled((1 / mesh.scale).tolist()))
    else:
        raise InputError(f"{file} has no area; remove it, or correct its scale")


def _fix_inertias(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Write down those that MuJoCo worked out, since they depend on the geoms' groups and on the file's settings."""
    for body in spec.bodies[1:]:
        compiled = model.body(body.name)
        body.explicitinertial, body.mass, body.inertia = True, compiled.mass[0], compiled.inertia
        body.ipos, body.iquat, body.fullinertia = compiled.ipos, compiled.iquat, [np.nan, 0, 0, 0, 0, 0]
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
    spec.compiler.settotalmass, spec.compiler.inertiagrouprange = -1, [0, mujoco.mjNGROUP - 1]


def _sort_geoms(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    paired = {*model.pair_geom1, *model.pair_geom2}
    for geom in spec.geoms:
        if geom.contype or geom.conaffinity or geom.id in paired:
            geom.group = COLLISION_GROUP
        else:  # MuJoCo shows groups 0 to 2
            geom.group = VISUAL_GROUP if geom.group <= 2 else HIDDEN_GROUP
        if (material := model.geom_matid[geom.id]) >= 0 and np.array_equal(geom.rgba, DEFAULT_RGBA):
            geom.rgba = model.mat_rgba[material] * _mean_texture(model, material)


def _mean_texture(model: mujoco.MjModel, material: int) -> np.ndarray:
    texture = model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]
    if texture < 0 or model.tex_nchannel[texture] < 3:
        return np.ones(4)
    pixels, channels = model.tex_width[texture] * model.tex_height[texture], model.tex_nchannel[texture]
    data = model.tex_data[model.tex_adr[texture] :][: pixels * channels].reshape(pixels, channels)
    return np.append(data[:, :3].mean(axis=0) / 255, 1)
