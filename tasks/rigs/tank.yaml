format_version: 2
description: A thin liquid stands 32 mm deep in a smooth square tank.
duration: 10.0
control_period: 0.02
scene:
  cell_size: 0.008
  walls:
    left: {position: [-0.024, 0, 0], normal: [1, 0, 0]}
    right: {position: [0.024, 0, 0], normal: [-1, 0, 0]}
    front: {position: [0, -0.024, 0], normal: [0, 1, 0]}
    back: {position: [0, 0.024, 0], normal: [0, -1, 0]}
  bodies:
    sample:
      shape: {box: [0.048, 0.048, 0.032]}
      material: {preset: ice_cream, yield_stress: 0, consistency: 0.001, power: 1}
