"""What the gate looks at, and how it comes to a verdict. tasks/gate.py puts it together."""
