format_version: 2
description: A 2 mm blade goes 32 mm into a narrow strip at 50 mm/s. Most validation cases start from this.
duration: 0.66
control_period: 0.01
scene:
  cell_size: 0.008
  bodies:
    sample:
      shape: {box: [0.024, 0.08, 0.04]}
      fixed_below: 0.0
      material: {preset: tofu}
  tools:
    knife:
      shape: {blade: {length: 0.3, height: 0.045, thickness: 0.002, bevel: 0.01}}
      edge: {model: cohesive}
      friction: 0.2
      path:
        - {time: 0.0, position: [0, 0, 0.041]}
        - {time: 0.66, position: [0, 0, 0.008]}
