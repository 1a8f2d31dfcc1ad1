# The Franka FR3 and its hand. Kinematics, limits and inertias are Franka Robotics' published figures
# (franka_description 1.0.1, Apache-2.0). The shapes are primitives that roughly cover the real links.
# SI units, but angles in degrees where the key says so.
# inertia: xx, yy, zz, xy, xz, yz about the centre of mass. capsules: two end points and a radius.
links:
  - name: fr3_link1
    joint: fr3_joint1
    origin: [0, 0, 0.333]
    roll_degrees: 0
    range: [-2.7437, 2.7437]
    max_speed: 2.62
    max_torque: 87
    stiffness: 4500
    damping: 450
    mass: 2.92747
    center: [0, -0.018125, -0.038604]
    inertia: [0.023927, 0.022482, 0.0063501, 0.00001332, -0.00011405, -0.001995]
    capsules: [[0, 0, -0.19, 0, 0, 0, 0.055], [0, 0, 0, 0, -0.075, 0, 0.055]]
  - name: fr3_link2
    joint: fr3_joint2
    origin: [0, 0, 0]
    roll_degrees: -90
    range: [-1.7837, 1.7837]
    max_speed: 2.62
    max_torque: 87
    stiffness: 4500
    damping: 450
    mass: 2.93554
    center: [0.003183, -0.074322, 0.008815]
    inertia: [0.041939, 0.025145, 0.061702, 0.00020257, 0.0040778, -0.0042252]
    capsules: [[0, 0, 0.075, 0, 0, 0, 0.055], [0, 0, 0, 0, -0.14, 0, 0.055]]
  - name: fr3_link3
    joint: fr3_joint3
    origin: [0, -0.316, 0]
    roll_degrees: 90
    range: [-2.9007, 2.9007]
    max_speed: 2.62
    max_torque: 87
    stiffness: 3500
    damping: 350
    mass: 2.2449
    center: [0.040702, -0.00482, -0.028973]
    inertia: [0.024101, 0.019741, 0.019044, 0.0024047, -0.0028563, -0.0021042]
    capsules: [[0, 0, -0.12, 0, 0, -0.05, 0.055], [0.0825, 0, 0, 0.0825, 0.055, 0, 0.055]]
  - name: fr3_link4
    joint: fr3_joint4
    origin: [0.0825, 0, 0]
    roll_degrees: 90
    range: [-3.0421, -0.1518]
    max_speed: 2.62
    max_torque: 87
    stiffness: 3500
    damping: 350
    mass: 2.6156
    center: [-0.04591, 0.063049, -0.008519]
    inertia: [0.03453, 0.028882, 0.041255, 0.013226, 0.010151, -0.00097628]
    capsules: [[0, 0, 0, 0, 0, 0.055, 0.055], [-0.0825, 0.06, 0, -0.0825, 0.12, 0, 0.055]]
  - name: fr3_link5
    joint: fr3_joint5
    origin: [-0.0825, 0.384, 0]
    roll_degrees: -90
    range: [-2.8065, 2.8065]
    max_speed: 5.26
    max_torque: 12
    stiffness: 2000
    damping: 200
    mass: 2.32712
    center: [-0.001604, 0.029254, -0.097297]
    inertia: [0.05161, 0.047877, 0.016424, -0.0057152, -0.0035673, 0.010674]
    capsules: [[0, 0, -0.25, 0, 0, -0.2, 0.055], [0, 0.06, -0.16, 0, 0.08, 0, 0.045]]
  - name: fr3_link6
    joint: fr3_joint6
    origin: [0, 0, 0]
    roll_degrees: 90
    range: [0.5445, 4.5169]
    max_speed: 4.18
    max_torque: 12
    stiffness: 2000
    damping: 200
    mass: 1.81704
    center: [0.059713, -0.041029, -0.010169]
    inertia: [0.0054123, 0.014058, 0.016081, 0.0061935, 0.0014219, -0.0013141]
    capsules: [[0, 0, 0, 0.088, 0.02, 0, 0.05]]
  - name: fr3_link7
    joint: fr3_joint7
    origin: [0.088, 0, 0]
    roll_degrees: 90
    range: [-3.0159, 3.0159]
    max_speed: 5.26
    max_torque: 12
    stiffness: 2000
    damping: 200
    mass: 0.62714
    center: [0.004523, 0.008626, -0.016163]
    inertia: [0.00021092, 0.00017719, 0.00005993, -0.00002433, 0.00004565, 0.00008744]
    capsules: [[0, 0, 0.055, 0, 0, 0.063, 0.044]]
armature: 0.1  # kg m², of each rotor; a guess
hand:
  flange: 0.107
  yaw_degrees: -45
  tcp: 0.1034
  mass: 0.6544
  center: [-0.000038, 0.011913, 0.020726]
  inertia: [0.00186, 0.0003, 0.00174, 0, 0, -0.00002]
  box: {center: [0, 0, 0.025], size: [0.06, 0.2, 0.082]}
finger:
  origin: 0.0584
  travel: 0.04
  max_speed: 0.05
  stiffness: 50000
  damping: 700
  armature: 0.1
  mass: 0.0291
  center: [0, 0.015285, 0.021968]
  inertia: [0.00000849, 0.00000853, 0.00000177, 0, 0, -0.00000106]
  box: {center: [0, 0.013, 0.027], size: [0.02, 0.022, 0.054]}
  pad: {center: [0, 0.004, 0.045], size: [0.0175, 0.008, 0.0185]}
