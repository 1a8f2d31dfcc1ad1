format_version: 2
description: A long viscoplastic layer, 2 cm deep, runs down a slope that it sticks to, in 2D. x points downhill.
duration: 0.24
scene:
  cell_size: 0.0025
  plane_strain: true
  gravity: [6.937, 0, 0]  # the downhill part at 45°; the rest would spread the ends, and stretch the middle
  bodies:
    sample:
      shape: {box: [0.32, 0.0025, 0.02]}  # one cell thick
      fixed_below: 0.0
      material: {preset: ice_cream, yield_stress: 80, consistency: 40, power: 0.5}
