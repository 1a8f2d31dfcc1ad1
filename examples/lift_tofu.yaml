description: An empty gripper lifts a cube of tofu by 5 cm. With more force it crushes it.
duration: 3.5
scene:
  cell_size: 0.008
  bodies:
    tofu: {shape: {box: [0.03, 0.03, 0.03]}, position: [0.5, 0], material: {preset: tofu}}
  robot:
    holds: null
    grip: {force: 2}
    start: {position: [0.5, 0, 0.06]}
  sensors:
    wrist: {force_torque: {}}
actions:
  arm: {func: stc_mpm_sim.terms.actions.CartesianIncrements}
  fingers: {func: stc_mpm_sim.terms.actions.GripperWidth}
script:
  func: stc_mpm_sim.terms.waypoints.FollowWaypoints
  params:
    body: tofu
    waypoints:
      - {position: [0, 0, 0.015], width: 0.05, wait: 0.6}
      - {position: [0, 0, 0.015], width: 0, wait: 0.9}
      - {position: [0, 0, 0.065], speed: 0.1}
