format_version: 2
description: A 2D cut on 63 × 41 cells, by the phase field alone. The edge holds until the material at it has failed.
duration: 0.5
control_period: 0.01
scene:
  cell_size: 0.001
  plane_strain: true
  mass_scale: 25
  bodies:
    sample:
      shape: {box: [0.063, 0.001, 0.041]}
      fixed_below: 0.0
      material: {preset: tofu, toughness: 3, damage: {model: phase_field}}
  tools:
    knife:
      shape: {blade: {length: 0.1, height: 0.045, thickness: 0.001, bevel: 0.01}}
      edge: {model: holding}
      orientation: [0, 0, 1.5707963268]
      path:
        - {time: 0.0, position: [0, 0, 0.041]}
        - {time: 0.5, position: [0, 0, 0.016]}
