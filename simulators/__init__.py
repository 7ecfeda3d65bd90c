"""Plant physics, weather, field devices on real sockets, a legacy controller, faults and the demo."""
