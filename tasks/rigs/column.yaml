format_version: 2
description: A column of grains 0.2 m wide and 0.1 m high collapses from a smooth wall onto a rough floor, in 2D.
duration: 1.0
scene:
  cell_size: 0.005
  plane_strain: true
  table: {friction: 1.0}  # rougher than the grains, so that they shear before they slide
  walls:
    back: {position: [0, 0, 0], normal: [1, 0, 0], friction: 0}
  bodies:
    sample:
      shape: {box: [0.2, 0.005, 0.1]}  # one cell thick
      position: [0.1, 0]
      material: {preset: sand, friction_angle: 0.3456}  # 19.8°
