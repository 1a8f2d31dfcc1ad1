"""The scene, and the managers that compose a task's terms."""
