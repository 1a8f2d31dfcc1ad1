format_version: 2
description: A smooth punch, 20 mm wide, sinks 2.5 mm into a perfectly plastic bed, in 2D.
duration: 0.6
control_period: 0.02
scene:
  cell_size: 0.005
  plane_strain: true
  gravity: [0, 0, 0]
  bodies:
    sample:
      shape: {box: [0.16, 0.005, 0.05]}  # one cell thick
      fixed_below: 0.0
      material: {preset: wax, poisson_ratio: 0.45, yield_stress: 2000}
  tools:
    punch:
      shape: {box: [0.02, 0.05, 0.02]}
      friction: 0
      path:
        - {time: 0.0, position: [0, 0, 0.06]}
        - {time: 0.6, position: [0, 0, 0.0575]}
