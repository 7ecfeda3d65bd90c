"""The field buses: Modbus and MQTT in, with an age and a quality for each value, and Modbus out."""
